/*
 * Walks a thread's Python frames from user space, while the thread is stopped or blocked. The
 * process's memory is outside input: whatever it holds, a walk ends and stays within bounds.
 */
#pragma once

#include "common/base/error.h"
#include "common/runtimes/python_layout.h"
#include "common/runtimes/python_records.h"

struct python_request {
	const struct python_process *process;
	/* The thread pointer, or any other address in the thread's struct pthread. */
	uint64_t pthread_addr;
	/* Two requests with the same value share descriptions of code. */
	uint64_t process_key;
	/* For the records. Its kind and version are filled in. */
	struct python_record_header header;

	/* Copies from the process, all of the bytes or none. */
	bool (*read)(void *context, uint64_t addr, size_t size, void *ret);
	/* Takes a record that lasts until it returns. False if there is no room for it. */
	bool (*emit)(void *context, struct span record);
	void *context;
};

struct python_reader;

MUST_CHECK struct error *python_reader_create(struct python_reader **ret);
void python_reader_destroy(struct python_reader *reader);
DEFINE_AUTO_DESTROY(python_reader)

/* Emits descriptions of the code objects that are new, then one stack. */
void python_reader_walk(struct python_reader *reader, const struct python_request *request);
