/*
 * Chooses samples. Names and numbers from the command line become tables by id, so that testing
 * a sample takes a few array look-ups. A sample must pass every kind of filter that is given,
 * and any one of that filter's values.
 */
#pragma once

#include "report/input/filter_options.h"
#include "report/input/sample_state.h"
#include "report/input/time_range.h"
#include "report/symbolize/symbolizer.h"

typedef VECTOR(bool) bool_vector;

struct filter {
	const struct filter_options *options;
	/* The BIT() of each sample column that the filter reads; 0 if it keeps everything. */
	uint64_t columns;
	/* The BIT() of each kind that was given, but is not to filter. */
	uint64_t ignored;
	/* What passes, by id. Each is empty unless such a filter is given. */
	bool_vector events, threads, regions, cpus, stacks;
	/* --label rejects some thread. */
	bool labels_reject;
	/* By stack, whether its origin passes. Empty unless an event is `by_origin`. */
	bool_vector origins;
	/* In order, and none overlaps another. */
	VECTOR(struct time_range) times;
	/* By event id, whether its samples are waits, which last for their period. */
	bool_vector waits;
	/* By event id, whether its samples may be charged to their origin: waits and the heap's. */
	bool_vector by_origin;
	/* The values of each kind, split at commas. */
	VECTOR(struct filter_term) terms;
	struct arena storage;
};

/* Borrows the options. `span` is the time that the trace covers, for --time. */
MUST_CHECK struct error *filter_init(struct filter *filter, const struct filter_options *options,
				     struct time_range span);
void filter_deinit(struct filter *filter);

/* Keeps these times too. Once it has any, it keeps no others. */
MUST_CHECK struct error *filter_add_times(struct filter *filter, const struct time_range *ranges,
					  size_t count);

/* Extends the tables to every id in the trace. Call it before the first test, too. */
MUST_CHECK struct error *filter_update(struct filter *filter, struct symbolizer *symbolizer);

/* For an option that has served another purpose. Call filter_update() afterwards. */
void filter_ignore(struct filter *filter, enum filter_kind kind);

static inline bool filter_has_origins(const struct filter *filter)
{
	return filter->by_origin.count &&
	       memchr(filter->by_origin.items, true, filter->by_origin.count);
}

static inline bool filter_has_waits(const struct filter *filter)
{
	return filter->waits.count && memchr(filter->waits.items, true, filter->waits.count);
}

/* --comm, --pid and --tid, for a thread that need not have a row in the trace. */
bool filter_keeps_thread(const struct filter *filter, const char *comm, uint32_t pid, uint32_t tid);

/* Every filter but --time, --dso and --symbol. */
bool filter_keeps_owner(const struct filter *filter, const struct trace_sample *sample);

/*
 * Every filter but --dso and --symbol. Only the event, the period and the filter's `columns` need
 * be set in the sample. A wait passes --time if any part of it does.
 */
bool filter_keeps_context(const struct filter *filter, const struct trace_sample *sample);

/* How much of a stretch of time --time keeps. */
uint64_t filter_kept_ns(const struct filter *filter, uint64_t start_ns, uint64_t duration_ns);

/* The first moment that --time keeps, from this one on; or this one, if there is none. */
uint64_t filter_first_kept_ns(const struct filter *filter, uint64_t time_ns);

/* Cuts a wait down to what --time keeps of it. */
void filter_trim_wait(const struct filter *filter, struct trace_sample *sample);

/* --dso and --symbol. A wait or an allocation also passes if its origin does. */
static inline bool filter_keeps_stack(const struct filter *filter, uint32_t event, uint32_t stack)
{
	return !filter->stacks.count || filter->stacks.items[stack] ||
	       (filter->by_origin.items[event] && filter->origins.items[stack]);
}

/* Whether one call passes --dso and --symbol. */
bool filter_keeps_call(const struct filter *filter, const struct symbolizer *symbolizer,
		       const struct call *call);

/* Appends the filters as they would be typed: "--comm cc1 --cpu 0". */
void filter_describe(const struct filter *filter, struct buffer *out);

/* Appends a line for each value that names nothing in the trace. */
void filter_list_unmatched(const struct filter *filter, const struct symbolizer *symbolizer,
			   struct buffer *out);
