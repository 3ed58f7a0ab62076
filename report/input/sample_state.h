/*
 * What a thread was doing in a sample. Usually the event tells. But the critical path is one event
 * of work and waits alike, and so each of its samples has to say. These flags are set in memory
 * only, and lie above those of the format.
 */
#pragma once

#include "format/trace/rows.h"

/* Its samples were worked out from those of other events, which they have replaced. */
#define EVENT_DERIVED 0x20000000
/* Its samples are stretches of the wall clock, each with a state. */
#define EVENT_WALL_CLOCK 0x10000000

/* The two bits of a sample's flags that then hold an enum thread_state. */
#define SAMPLE_STATE_SHIFT 28
#define SAMPLE_STATE_MASK (UINT32_C(3) << SAMPLE_STATE_SHIFT)

static inline enum thread_state sample_state(const struct trace_event *event, uint32_t sample_flags)
{
	if (event->flags & EVENT_WALL_CLOCK)
		return (sample_flags & SAMPLE_STATE_MASK) >> SAMPLE_STATE_SHIFT;
	return event->flags & EVENT_OFF_CPU ? THREAD_BLOCKED : THREAD_RUNNING;
}

/* Whether a sample lasts from its time for its period, as opposed to marking an instant. */
static inline bool event_samples_last(const struct trace_event *event)
{
	return event->flags & (EVENT_OFF_CPU | EVENT_WALL_CLOCK);
}

/* Whether a sample's cost is its origin's, since the sampled function is the same for all. */
static inline bool sample_is_charged_to_origin(const struct trace_event *event,
					       uint32_t sample_flags)
{
	return event->flags & EVENT_HEAP || sample_state(event, sample_flags) == THREAD_BLOCKED;
}
