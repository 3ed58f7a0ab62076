/* The source for what the recorder reads of a thread while it sleeps: its system call and stack. */
#pragma once

#include "format/ingest/ingest.h"

struct sleeper {
	uint32_t tid;
	/* The reading took from one time to the other. */
	uint64_t start_ns;
	uint64_t end_ns;
	/* The system call's number, or -1 outside one, and its first argument. */
	int64_t syscall;
	uint64_t argument;
	uint64_t stack_pointer;
	uint64_t address;
	/*
	 * So many bytes after the stack are records of Python frames, each behind its 32-bit size.
	 */
	uint64_t python_size;
};

/* `stack` is the thread's memory from its stack pointer on. Both are copied. */
MUST_CHECK struct error *sleepers_push(struct ingest *ingest, const struct sleeper *sleeper,
				       struct span stack, struct buffer *scratch);
