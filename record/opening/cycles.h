/*
 * Cycles is the one event that has a stand-in: where a machine cannot sample it, the kernel's timer
 * gives much the same profile.
 */
#pragma once

#include "record/opening/cycle_codes.h"
#include "record/opening/negotiator.h"

/* Deals with Intel's code for cycles on CPUs where it means something else, or nothing. */
MUST_CHECK struct error *cycles_check_code(struct negotiator *negotiator, struct event *event);

/*
 * Looks at the outcome of opening an event, which is an errno or 0. If that shows that there is no
 * core PMU that samples, cycles becomes cpu-clock and `ret` is true.
 */
MUST_CHECK struct error *cycles_substitute(struct negotiator *negotiator, struct event *event,
					   int errnum, bool *ret);
