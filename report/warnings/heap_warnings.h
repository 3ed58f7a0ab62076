/* The warnings about a heap profile that its recorder could not give. */
#pragma once

#include "report/aggregate/sums.h"
#include "report/warnings/list.h"

/* `sum` is that of one of the heap's events. */
MUST_CHECK struct error *warn_of_heap_samples(struct warnings *warnings, const struct trace *trace,
					      const struct trace_event *event,
					      const struct event_sum *sum);
