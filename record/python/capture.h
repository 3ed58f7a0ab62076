/*
 * Turns a companion's samples into messages. While the thread is stopped, its registers, its native
 * stack and its Python frames are all read, so that they are of one instant.
 */
#pragma once

#include "common/runtimes/python_reader.h"
#include "record/pmu/cpu_list.h"
#include "record/python/companion.h"
#include "record/python/mailbox.h"
#include "record/python/memory.h"

/* It starts zeroed but for the first two members. */
struct capture {
	struct mailbox *mailbox;
	/* Samples on other CPUs are left out. NULL for no such limit. */
	const struct cpu_list *cpus;

	struct python_reader *reader;
	struct process_memory *memory;
	uint8_t record[RECORD_SIZE_LIMIT];
	uint8_t stack[RECORD_SIZE_LIMIT];
};

MUST_CHECK struct error *capture_init(struct capture *capture);
void capture_deinit(struct capture *capture);

/* A thread that is in a ptrace stop. */
struct stopped_thread {
	uint32_t tid;
	/* Differs from that of every thread before. */
	uint64_t serial;
	const struct python_process *interpreter;
};

/*
 * Sends the companion's samples. The newest gets the stacks of `thread`. The others, or all if
 * that is NULL, have only their address: their moment has passed.
 */
void capture_samples(struct capture *capture, struct companion *companion,
		     const struct stopped_thread *thread);
