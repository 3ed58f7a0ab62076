/*
 * A store's replies to one query, parsed. Sums belong to groups, which stand for threads, and each
 * group to a setup: the events and the kind of machine of some traces. The answer becomes one trace
 * for each setup, so that the loader merges their events as it does those of files.
 * A zeroed answer is empty.
 */
#pragma once

#include "common/base/map.h"
#include "common/base/vector.h"
#include "report/store/stored_frame.h"

/* How much recording some traces hold, and how whole they are. */
struct extent {
	uint64_t traces;
	uint64_t hosts;
	/* Since 1970: the first and the last moment. */
	uint64_t start_ns;
	uint64_t end_ns;
	/* The traces' lengths, added up. */
	uint64_t recorded_ns;
	/* The rest only a store counts. These are of the whole traces, whatever else was chosen. */
	uint64_t samples;
	/* Traces with such a fault, and rows that the store has lost. */
	uint64_t incomplete;
	uint64_t damaged;
	uint64_t missing_rows;
};

static inline bool extent_is_whole(const struct extent *extent)
{
	return !extent->incomplete && !extent->damaged && !extent->missing_rows;
}

struct answer_sum {
	uint64_t group;
	uint64_t stack;
	uint64_t samples;
	uint64_t period;
	/* The heap has further sums with nothing but these. The second holds a double. */
	uint64_t blocks;
	uint64_t variance_bits;
};

struct answer_group {
	uint64_t setup;
	uint32_t event;
	uint32_t pid;
	uint64_t time_ns;
	const char *comm;
	/* Lists of texts, each ended by a NUL. The outermost region comes first. */
	struct span region;
	struct span labels;
};

struct answer_stack {
	uint32_t flags;
	/* 64-bit ids, from the root to the leaf. */
	struct span frames;
};

struct answer_tally {
	uint64_t setup;
	struct trace_tally row;
};

struct answer_notice {
	uint64_t setup;
	struct trace_notice row;
};

/* Rows by their ids in the store. A row is wanted first, and has no position until it has come. */
struct answer_index {
	/* One more than the position. */
	struct map positions;
	u64_vector wanted;
};

struct answer {
	struct extent extent;
	/* The rows of `samples` that the traces say they have. */
	uint64_t row_count;
	VECTOR(struct answer_sum) sums;
	VECTOR(struct answer_tally) tallies;
	VECTOR(struct answer_notice) notices;
	VECTOR(struct answer_group) groups;
	VECTOR(struct answer_stack) stacks;
	VECTOR(struct stored_frame) frames;
	/* Each is a trace of nothing but events and properties. */
	VECTOR(struct span) setups;
	struct answer_index group_index, stack_index, frame_index, setup_index;
	struct arena storage;
};

void answer_deinit(struct answer *answer);
#define AUTO_ANSWER AUTO(answer_deinit)

/* In the order in which they are fetched. The queries, and so the columns, are in fetch.c. */
enum answer_part {
	ANSWER_EXTENT,
	ANSWER_ROW_COUNT,
	ANSWER_TALLIES,
	ANSWER_NOTICES,
	ANSWER_SUMS,
	ANSWER_HEAP_SUMS,
	ANSWER_GROUPS,
	ANSWER_STACKS,
	ANSWER_FRAMES,
	ANSWER_SETUPS,
	ANSWER_PART_COUNT,
};

/* Traces can each have a warning of their own. Beyond so many, one more says that others follow. */
#define MOST_NOTICES 20

MUST_CHECK struct error *answer_read(struct answer *answer, enum answer_part part,
				     struct span reply);
