/*
 * From a recording's options to each event's attr: how often it samples, and what a sample holds.
 */
#pragma once

#include "record/recorder/options.h"

struct attr_choices {
	const struct record_options *options;
	const struct target *target;
	/* The event whose samples are blocked time, or NULL. */
	const struct event *off_cpu;
	/* For the events that have no rate of their own. */
	uint64_t frequency;
	bool uses_perf_clock;
	bool samples_cgroups;
};

/* Every record says which event wrote it, and where and when, in the same way. */
void attr_set_common_fields(struct perf_attr *attr, bool uses_perf_clock);

/* Raises `*sample_size` to the size of the largest sample, roughly. */
MUST_CHECK struct error *event_attrs_complete(const struct attr_choices *choices,
					      struct event_list *list, size_t *sample_size);
