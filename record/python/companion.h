/*
 * An event that stops its thread at each sample. The recording's own events are inherited, and so
 * cannot signal the thread that they sample. For a traced thread, each of them gets a companion
 * that counts the same on that thread alone, and whose samples replace those in user mode.
 *
 * A companion never samples the kernel, where a signal would cut a system call short. Its signal
 * is one that a program ignores by default, so a tracer that dies leaves nothing harmful behind.
 */
#pragma once

#include <signal.h>

#include "record/grammar/event.h"
#include "record/ring/ring.h"

#define COMPANION_SIGNAL SIGURG

/* How one event's companions are opened. */
struct companion_plan {
	const struct event *event;
	/* The event's index in its list. */
	uint32_t event_index;
	struct perf_attr attr;
	/* For a timer, the nanoseconds between samples. Otherwise 0. */
	uint64_t timer_period;
	/* Its frequency is below the event's. */
	bool is_slower;
};

/*
 * False if an event has no samples that a stop could serve. `frequency` replaces its own, unless 0.
 */
bool companion_plan_init(struct companion_plan *plan, const struct event *event,
			 uint32_t event_index, uint64_t frequency);

/* A zeroed companion is closed. */
struct companion {
	const struct companion_plan *plan;
	struct ring ring;
	/*
	 * A timer's first period is of random length, or short-lived threads would have no samples.
	 */
	bool is_in_first_period;
};

/* It starts disabled. */
MUST_CHECK struct error *companion_init(struct companion *companion,
					const struct companion_plan *plan, uint32_t tid);
void companion_deinit(struct companion *companion);

void companion_enable(const struct companion *companion, bool enabled);

static inline bool companion_has_records(const struct companion *companion)
{
	return ring_head(&companion->ring) != companion->ring.position;
}

/* The next sample, or an empty span. `scratch` is as for ring_next(). */
struct span companion_next_sample(struct companion *companion, uint8_t *scratch);
/* Call it when the samples have been dealt with. */
void companion_release(struct companion *companion);
