/*
 * Goes through one recording's table of allocations, and knows at each step which of the sampled
 * blocks are live. Memory follows the number of those.
 */
#pragma once

#include "format/trace/scan.h"
#include "report/input/filter.h"

struct heap_step {
	enum block_change change;
	uint64_t time_ns;
	/* The row with which the block began. */
	struct trace_allocation block;
};

struct heap_replay {
	/* Later steps are held back. The caller may raise it to go on. */
	uint64_t until_ns;

	/* The blocks that are live after the last step, in no order. */
	VECTOR(struct trace_allocation) live;
	/*
	 * Their estimated bytes, as far as they are of threads and regions that the filter keeps.
	 */
	uint64_t live_bytes;
	/* The steps so far, and the time of the last. */
	uint64_t step_count;
	uint64_t time_ns;

	const struct filter *filter;
	uint32_t recording;
	struct trace_scan scan;
	/* From a live block's number to its index. */
	struct map indexes;
	bool has_next;
	struct trace_allocation next;
	bool is_out_of_memory;
};

static inline bool recording_has_allocations(const struct trace *trace, uint32_t recording)
{
	return trace->recordings.items[recording].table_bytes[TRACE_ALLOCATIONS] != 0;
}

/* `until_ns` starts as the end of the recording, or UINT64_MAX if that does not state one. */
void heap_replay_init(struct heap_replay *replay, const struct trace *trace, uint32_t recording,
		      const struct filter *filter);
void heap_replay_deinit(struct heap_replay *replay);
#define AUTO_HEAP_REPLAY AUTO(heap_replay_deinit)

/* After it returns false, heap_replay_check() tells a failure from the end. */
bool heap_replay_next(struct heap_replay *replay, struct heap_step *ret);
MUST_CHECK struct error *heap_replay_check(struct heap_replay *replay);
