/* A plan's events, opened on a target and read into results. */
#pragma once

#include "record/stat/results.h"
#include "record/target/event_set.h"

enum breakdown {
	BREAKDOWN_NONE,
	BREAKDOWN_CPU,
	BREAKDOWN_CORE,
	BREAKDOWN_SOCKET,
	BREAKDOWN_THREAD,
};

/* What is kept about each descriptor. */
struct counter {
	struct place_key place;
	char comm[64];
	/* Another descriptor reads the same package's count. */
	bool redundant;
	/* The total at the last read, and what that read added. */
	struct reading total;
	struct reading added;
};

/* A zeroed set is closed. */
struct counters {
	const struct plan *plan;
	const struct target *target;
	struct event_set set;
	/* One for each item of the set. */
	VECTOR(struct counter) items;
};

/* Completes the plan's attrs for the target, and settles it. */
MUST_CHECK struct error *counters_prepare(struct plan *plan, const struct target *target,
					  enum breakdown breakdown);

/* Opens the events, disabled. `command_pid` is as in event_set_open(). */
MUST_CHECK struct error *counters_init(struct counters *counters, const struct plan *plan,
				       const struct target *target, enum breakdown breakdown,
				       pid_t command_pid);
void counters_deinit(struct counters *counters);
#define AUTO_COUNTERS AUTO(counters_deinit)

/* Adds what has been counted since the last call. */
MUST_CHECK struct error *counters_read(struct counters *counters, struct results *results);
