/*
 * The recent past of a trace that is still being written, in bounded memory. Samples are kept,
 * compressed, until they leave a window of time. Definitions are kept until the recorder starts
 * a new epoch, which it does when its own grow large: then the input is opened afresh.
 */
#pragma once

#include "format/trace/chunk.h"
#include "report/aggregate/sums.h"

struct live_block {
	/* Its payload is a copy. */
	struct trace_block block;
	uint64_t arrival_ns;
};

struct live {
	struct input input;
	uint64_t window_ns;
	/* Counts the times that `input` was opened. Ids from an earlier one mean nothing. */
	uint64_t generation;

	/* Oldest first. */
	VECTOR(struct live_block) blocks;
	struct buffer pending;
	struct chunk_scanner scanner;
	bool started;
	/* The chunks that every epoch needs, and how many chunks the input has been given. */
	struct buffer preamble;
	uint32_t preamble_chunks;
	uint32_t fed_chunks;
	uint32_t epoch;
};

/* Borrows the options. */
MUST_CHECK struct error *live_init(struct live *live, const struct input_options *options,
				   uint64_t window_ns);
void live_deinit(struct live *live);
#define AUTO_LIVE AUTO(live_deinit)

/* Takes the stream's next bytes, and forgets the samples that have left the window. */
MUST_CHECK struct error *live_feed(struct live *live, struct span bytes, uint64_t now_ns);

/* Forgets the samples that arrived before a time. */
void live_forget(struct live *live, uint64_t before_ns);

/* Replaces the sums with those of the samples that are kept. */
MUST_CHECK struct error *live_sum(struct live *live, struct sums *sums);
