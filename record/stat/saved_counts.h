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
#define SAVED_EVENT_LIMIT 10000
#define SAVED_SIZE_LIMIT (256 * MIB)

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
	/* Each event's name in lower case, with its index as the id. */
	struct intern_table names;
	/* Their event_name_key(), and by its id the index of the first event that has it. */
	struct intern_table keys;
	u32_vector events_by_key;
	/* The CPU, if the file names it. Otherwise NULL. */
	const char *cpuid;
	string_vector warnings;
	struct arena storage;
};

void saved_counts_deinit(struct saved_counts *counts);
#define AUTO_SAVED_COUNTS AUTO(saved_counts_deinit)

/* `path` is for messages. */
MUST_CHECK struct error *saved_counts_parse(struct saved_counts *counts, const char *path,
					    struct span bytes);

/*
 * The event by any of its spellings; or else its count in user mode, or the sum over the types of
 * core. If there is none, `ret` has no name and no value.
 */
MUST_CHECK struct error *saved_counts_find(const struct saved_counts *counts, const char *spelling,
					   struct saved_event *ret);

/* The PMUs of Intel's hybrid CPUs. It ends with NULL. */
extern const char *const saved_core_types[];

/* Whether some event is spelled with this PMU in front. */
bool saved_counts_have_pmu(const struct saved_counts *counts, const char *pmu);

/* The time measured, or NaN. */
double saved_counts_seconds(const struct saved_counts *counts);
