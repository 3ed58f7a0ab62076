/*
 * The events of a recording, with attrs that are complete and that the kernel has accepted on
 * trial. Besides the user's there is the side-band event, which reports mappings and task changes.
 * It is never paused, and has a wider target: a thread runs code that another has mapped, and on
 * another CPU.
 */
#pragma once

#include "record/recorder/options.h"
#include "record/waits/wakeups.h"

/* A zeroed plan may be passed to event_plan_deinit(). */
struct event_plan {
	/* An event's id in the trace is 1 + its index. The side-band event comes after these. */
	struct event_list sampling;
	struct event_list side_band;
	struct target surroundings;
	/* With -M, the value of PROPERTY_METRICS. */
	struct buffer metrics;
	/* The event whose samples are blocked time, or NULL. */
	const struct event *off_cpu;
	/* NULL if wake-ups are not recorded. */
	struct wakeups *wakeups;
	/* The first event that has an AUX buffer, or NULL. */
	const struct event *tracer;
	/* The most bytes that a snapshot takes from an AUX buffer; 0 if there are no snapshots. */
	size_t aux_snapshot_size;
	/* Times are on perf's own clock, which alone can be related to a hardware tracer's. */
	bool uses_perf_clock;
	/*
	 * The hardware may hold samples back (record/drain/batches.h). That needs perf's clock too.
	 */
	bool has_batches;
	/* The size of the largest sample, roughly. */
	size_t sample_size;
};

MUST_CHECK struct error *event_plan_init(struct event_plan *plan,
					 const struct record_options *options,
					 const struct target *target);
void event_plan_deinit(struct event_plan *plan);

static inline bool plan_has_large_samples(const struct event_plan *plan)
{
	return plan->sample_size > 8 * KIB;
}
