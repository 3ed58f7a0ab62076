/*
 * Adds up what a thread's counters have of one spelling on a hybrid CPU.
 *
 * A counter of one core type is enabled wherever the thread runs. If the spelling has none on
 * another type, the time there would pass for time spent waiting for a counter, and scaling would
 * make up for it. So such a type gets a timer: a pinned event, which runs exactly while the thread
 * is on that type.
 */
#pragma once

#include "record/grammar/event.h"
#include "record/region/reading.h"

/* Appends the timers that the list's events need. Each is a `helper`, with its own spelling. */
MUST_CHECK struct error *core_types_add_timers(struct event_list *list);

/* The total of a spelling, from a reading for each of `count` events, timers included. */
struct reading core_types_sum(const struct event_list *list, struct event *const *events,
			      const struct reading *readings, size_t count, uint32_t spelling);
