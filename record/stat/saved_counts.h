/*
 * Counts that were taken earlier, perhaps on another machine: CSV with `event` and `value` columns,
 * stat's JSON, or what `perf stat -x` and `-j` wrote. The counts of CPUs, threads and intervals are
 * added up. An event that was counted in several groups has the mean of its estimates.
 */
#pragma once

#include "common/base/intern.h"
#include "record/stat/event_name.h"

/* perf's name for the time measured, in nanoseconds. */
#define DURATION_EVENT "duration_time"
#define SAVED_EVENT_LIMIT 100000

struct saved_event {
	/* As the file first spells it. */
	const char *name;
	const char *unit;
	/* NaN if it was never counted. */
	double value;
	/* The share of the time that it had a counter. */
	double running;
	bool unsupported;
	bool user_only;
	/* Some CPU, thread or interval has no count of it. */
	bool incomplete;
};

/* A zeroed set is empty. */
struct saved_counts {
	/* The constants of the machine are among them. */
	VECTOR(struct saved_event) events;
	/* Each event's event_name_key(), with its index as the id. */
	struct intern_table keys;
	string_vector warnings;
	struct arena storage;
};

void saved_counts_deinit(struct saved_counts *counts);
#define AUTO_SAVED_COUNTS AUTO(saved_counts_deinit)

/* `path` is for messages. */
MUST_CHECK struct error *saved_counts_parse(struct saved_counts *counts, const char *path,
					    struct span bytes);

/* The event by any of its spellings, or else its count in user mode. `*ret` may be NULL. */
MUST_CHECK struct error *saved_counts_find(const struct saved_counts *counts, const char *spelling,
					   const struct saved_event **ret);

/* Whether some event is spelled with this PMU in front. */
bool saved_counts_have_pmu(const struct saved_counts *counts, const char *pmu);

/* The time measured, or NaN. */
double saved_counts_seconds(const struct saved_counts *counts);
