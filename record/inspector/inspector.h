/*
 * The thread that asks /proc for what the kernel's records lack, while it is still there to be had:
 * where a thread sleeps, and a process's arguments. Such a read can block on the process's locks,
 * so the drain cannot do it, and it cannot wait for the pipeline's turn.
 *
 * The answers go into the drain's queue with the times at which they were read. The pipeline, which
 * sees every switch and exec in order, uses one only if nothing had changed by then.
 */
#pragma once

#include "record/drain/queue.h"
#include "record/python/asleep.h"

enum question_kind {
	ASK_WHERE_ASLEEP,
	ASK_ARGUMENTS,
};

struct question {
	enum question_kind kind;
	/* A thread, or for arguments a process. */
	uint32_t id;
	/* For arguments: the time of the exec or fork, as its record has it. */
	uint64_t began_ns;
	/* When to ask, on CLOCK_MONOTONIC; 0 for at once. */
	uint64_t due_ns;
	unsigned int attempts;
};

/* What an ENTRY_ARGUMENTS begins with. The arguments follow. */
struct arguments_entry {
	uint32_t pid;
	uint64_t began_ns;
	/* When they had been read, on CLOCK_MONOTONIC. */
	uint64_t time_ns;
};

struct inspector;

/*
 * Starts the thread. Stacks are left out of `queue` while it holds more than `budget` bytes.
 * `python` may be NULL.
 */
MUST_CHECK struct error *inspector_create(struct queue *queue, size_t budget,
					  struct python_sleepers *python, struct inspector **ret);
void inspector_destroy(struct inspector *inspector);

/* Any thread may ask. A question is dropped if too many are waiting. */
void inspector_ask(struct inspector *inspector, struct question question);

/* How many sleeping threads the kernel refused to show. */
uint64_t inspector_refusals(struct inspector *inspector);
