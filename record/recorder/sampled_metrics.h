/*
 * record -M. Each formula's events go into a group that one event samples, so every sample says
 * how far they all have risen. Metrics that do not fit the PMU together get several such groups,
 * which take turns, and each is worked out from its own group's samples.
 */
#pragma once

#include "record/grammar/event.h"
#include "record/recorder/options.h"

/* Adds the groups to the list, and appends their metrics to the trace's property for those. */
MUST_CHECK struct error *sampled_metrics_add(const struct record_options *options,
					     const struct target *target, struct event_list *list,
					     struct buffer *property);

/* After negotiating: refuses if one of those events has been swapped for another. */
MUST_CHECK struct error *sampled_metrics_check(const struct event_list *list);
