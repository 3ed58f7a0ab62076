/* A plan's events, opened on a target and read into results. */
#pragma once

#include "record/stat/results.h"
#include "record/stat/thread_log.h"

enum breakdown {
	BREAKDOWN_NONE,
	BREAKDOWN_CPU,
	BREAKDOWN_CORE,
	BREAKDOWN_SOCKET,
	BREAKDOWN_THREAD,
};

/* A descriptor, or one thread's part of it. */
struct counter {
	struct opened_event opened;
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
	/* One for each item of the set, and then those of the threads in the log. */
	VECTOR(struct counter) items;
	/* Used for a command that is counted by thread. Then the counters are read only once. */
	struct thread_log threads;
};

/* Completes the plan's attrs for the target, and negotiates it. */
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
