/*
 * Negotiating one event: the changes to its attr that are tried when the kernel refuses it, and the
 * notices that they cause. negotiate.c applies this to groups and lists.
 */
#pragma once

#include "record/opening/negotiator.h"

/* Makes the changes that are known to be needed without opening the event. */
MUST_CHECK struct error *fallback_prepare(struct negotiator *negotiator, struct event *event);

/*
 * Opens the event on trial, changing its attr as little as it must. If nothing works, `ret` is the
 * negated errno and the attr is the one to explain. An error means that --strict forbids a change.
 */
MUST_CHECK struct error *fallback_open(struct negotiator *negotiator, struct event *event,
				       int group_fd, int *ret);

/*
 * An event that the modifier P has moved to AMD's IBS can have no core event in its group. Takes
 * it back to the core PMU, and says whether it was such an event.
 */
bool fallback_leave_ibs(const struct negotiator *negotiator, struct event *event);

/* Whether an event that has opened for counting would stay at zero whatever happens. */
bool fallback_counts_nothing(struct negotiator *negotiator, const struct event *event);
