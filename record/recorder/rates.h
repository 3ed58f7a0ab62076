/*
 * How often to sample. Many programs are paced by a clock, with a loop of 1, 2, 4 or 10 ms or 60
 * frames a second. At a round rate every sample lands on the same few moments of such a loop, and
 * the shares come out wrong however long the recording is. So the default rates are not round.
 */
#pragma once

#include "record/recorder/options.h"

/* Gives the frequency for events that name none, and adds a notice if it had to be lowered. */
MUST_CHECK struct error *rate_choose(const struct record_options *options,
				     const struct target *target, struct event_list *list,
				     uint64_t *ret);

/* Adds a hint for each rate in a negotiated list that can lock on to a periodic program. */
MUST_CHECK struct error *rate_hint_if_round(struct event_list *list);
