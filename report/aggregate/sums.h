/*
 * Samples added up by their ids, before anything has a name. This is the only pass over the
 * samples that a table or tree needs: blocks are spread over threads, and only the columns asked
 * for are decoded. There is one sum for each distinct key, so memory follows the distinct stacks
 * of each thread; a view that groups threads (threads.h) has fewer.
 *
 *	AUTO_SUMS struct sums sums = { .by = SUM_BY_CPU };
 *	TRY(sums_add(&sums, &input));
 */
#pragma once

#include "common/base/row_index.h"
#include "report/input/whole_waits.h"

/* What tells sums apart besides event, thread, stack and flags. Other members stay 0. */
enum sum_by {
	SUM_BY_CPU = 1,
	SUM_BY_REGION = 2,
	/* A wait is divided among its slices, so a sum can have a period and no sample. */
	SUM_BY_SLICE = 4,
	/* data_frame and data_source; also adds up `weight`. */
	SUM_BY_MEMORY = 8,
	/* Each branch of a sample counts as a sample, with an equal part of its period. */
	SUM_BY_BRANCH = 16,
	/* A wait's syscall, and its futex as data_frame. */
	SUM_BY_WAIT = 32,
	/* Who ended a wait, for each of its pieces. */
	SUM_BY_WAKER = 64,
	/* Nothing more, but sums_resolve() also finds the types that the sampled frames access. */
	SUM_BY_TYPE = 1024,
};

/* In a sum's flags, beside the sample's own. */
#define SUM_MISPREDICTED 0x40000000
#define SUM_PREDICTED 0x80000000

/* Compared as bytes. */
struct sum_key {
	uint32_t event;
	uint32_t thread;
	uint32_t stack;
	/* As in the sample: see sample_stack_end(). */
	uint32_t flags;
	uint32_t cpu;
	uint32_t region;
	uint32_t slice;
	uint32_t data_frame;
	uint32_t from_frame;
	uint32_t to_frame;
	uint32_t syscall;
	struct wake_up wake_up;
	uint64_t data_source;
};

struct sum {
	struct sum_key key;
	uint64_t samples;
	uint64_t period;
	/* The samples' latencies. */
	uint64_t weight;
	/* For the heap: how many blocks the samples stand for, and the variance of `period`. */
	uint64_t blocks;
	double variance;
	/* How many waits were already under way when its slice began. They are no samples of it. */
	uint64_t continued;
};

struct event_sum {
	/* What the filter kept. */
	uint64_t samples;
	uint64_t period;
	double variance;
	/* The period before --dso and --symbol, and before any filter. */
	uint64_t context_period;
	uint64_t all_period;
	uint64_t all_samples;
	/* Of the samples kept: those the hardware marked exact, and those with SAMPLE_MEMBER. */
	uint64_t exact;
	uint64_t members;
	/* By how their stacks end: the samples, and their period. */
	uint64_t stack_ends[STACK_END_COUNT];
	uint64_t stack_end_periods[STACK_END_COUNT];
	bool has_callers;
};

/* Equal steps of time. What lies before the first or after the last counts in that one. */
struct time_slices {
	uint64_t start_ns;
	/* Neither is 0. */
	uint64_t step_ns;
	uint32_t count;
};

/* Steps of a given length over the whole input. */
MUST_CHECK struct error *time_slices_plan(const struct input *input, uint64_t step_ns,
					  struct time_slices *ret);

static inline uint32_t time_slices_find(const struct time_slices *slices, uint64_t time_ns)
{
	return MIN((time_ns - MIN(time_ns, slices->start_ns)) / slices->step_ns, slices->count - 1);
}

struct sums {
	/* Set these first. */
	unsigned int by;
	struct time_slices slices;
	/*
	 * A wait that began in an earlier trace is no sample, so that sums of traces can be added.
	 */
	bool counts_only_new_waits;

	/* In no order. */
	VECTOR(struct sum) all;
	/* By event id. */
	VECTOR(struct event_sum) events;
	/* Chunks that passed their checksum and yet could not be decoded. */
	uint64_t unreadable_blocks;
	/* Some event is the heap's. */
	bool has_heap;
	struct row_index index;
};

void sums_deinit(struct sums *sums);
#define AUTO_SUMS AUTO(sums_deinit)

/* Adds the samples that the filter keeps, from every block that the trace holds now. A wait in
 * pieces is one sample. */
MUST_CHECK struct error *sums_add(struct sums *sums, const struct input *input);

/* Narrows a table or a tree further, as when zooming. */
struct selection {
	uint32_t event;
	/* NULL keeps every sum of the event. */
	bool (*keeps)(const void *context, const struct sum *sum);
	const void *context;
};

static inline bool selection_keeps(const struct selection *selection, const struct sum *sum)
{
	return sum->key.event == selection->event &&
	       (!selection->keeps || selection->keeps(selection->context, sum));
}

/* Whether any of an event's samples was recorded with its callers. */
bool event_sum_has_stacks(const struct event_sum *event);

/* `part` of `whole` as a percentage, or 0. */
static inline double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* "complete", "cut_by_snapshot", ... */
const char *stack_end_name(enum stack_end end);
