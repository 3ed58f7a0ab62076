/*
 * Intel's events that work only in a group with another. A top-down metric needs slots as its
 * leader, and neither may sample. On Golden Cove, mem-loads needs mem-loads-aux before it.
 */
#pragma once

#include "record/grammar/event.h"

/* Each takes the index of a group's leader, and adds a helper unless the user named the event. */

/* Puts slots at the head of the group, if a top-down metric is in it. */
MUST_CHECK struct error *companions_add_slots(struct event_list *list, size_t first);

/* Whether the event at `index` is on a PMU that has mem-loads-aux, and lacks that before it. */
bool companions_lack_load_aux(const struct event_list *list, size_t first, size_t index);
MUST_CHECK struct error *companions_add_load_aux(struct event_list *list, size_t first,
						 size_t index);

/*
 * The event that takes the samples of a group with :S. It is the first that is no companion, metric
 * or hardware tracer, or failing that the leader.
 */
const struct event *companions_find_sampler(const struct event_list *list, size_t first);

/* Gives `attr` the bits that the kernel takes from a group's leader. */
void attr_take_leader_bits(struct perf_attr *attr, const struct perf_attr *leader);
