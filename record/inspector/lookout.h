/*
 * Looks at the records as the drain copies them, for what the inspector should be asked about: a
 * thread that has been blocked for a while, and a process that has just begun. Only the drain's
 * thread uses it. It sees each ring in turn, so it can be wrong, which only wastes a question.
 */
#pragma once

#include "record/drain/copier.h"
#include "record/inspector/inspector.h"

/* With waits to look for, the drain must visit the rings this often. */
#define LOOKOUT_INTERVAL_MS 3

/* Set the first members, and leave the rest zeroed. */
struct lookout {
	struct inspector *inspector;
	bool wants_arguments;
	bool wants_sleepers;
	/* A BPF program says which waits have their stack and system call already. */
	bool has_reports;
	/* The records' times cannot be compared with the drain's. */
	bool has_other_clock;

	/*
	 * Maps each thread that is blocked, and has not been asked about, to the time since when,
	 * shifted left by one bit. That bit says whether the wait was reported.
	 */
	struct map blocked;
	/* The thread whose wait was reported last, in the record right before its switch. */
	uint32_t reported_tid;
	/*
	 * Asking about a sleeper uses up some time, and is put off when that is far ahead of now.
	 */
	uint64_t spent_until_ns;
	u32_vector due;
};

void lookout_deinit(struct lookout *lookout);

struct record_observer lookout_observer(struct lookout *lookout);
