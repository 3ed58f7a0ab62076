/* Goes through the waits that the filter keeps, each once and whole, however it was written. */
#pragma once

#include "report/aggregate/duration_table.h"

/* `sample` is the wait's last piece, with the wake-up of the whole. */
typedef struct error *wait_visitor(void *context, const struct trace_sample *sample,
				   const struct duration *duration);

MUST_CHECK struct error *waits_walk(const struct input *input, wait_visitor *visit, void *context);

/* What `sums` would add a wait up by. */
struct sum_key wait_sum_key(const struct sums *sums, const struct trace_sample *sample,
			    uint64_t start_ns);

/* Whether the trace has waits of its own, which the filter keeps and no weight has replaced. */
bool input_has_waits(const struct input *input);

/* perf adds up the waits of a stack before it writes them, so its samples are no single waits. */
static inline bool event_is_summed_by_perf(const struct trace_event *event)
{
	return event->flags & EVENT_OFF_CPU && strcmp(event->name, "offcpu-time") == 0;
}
