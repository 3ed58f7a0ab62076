/*
 * The names that CPU vendors give their events, from JSON as Intel's perfmon repository or Linux's
 * tools/perf/pmu-events has it. A mapfile.csv says which files describe which CPU. Each event
 * becomes a list of terms, so from there on it is treated as if sysfs had named it.
 */
#pragma once

#include "record/pmu/pmu.h"

#define VENDOR_FILE_LIMIT (64 * MIB)
#define VENDOR_EVENT_LIMIT 200000

struct vendor_event {
	struct pmu_alias alias;
	/*
	 * The family of its PMU or the name of one instance, in lower case and perhaps without
	 * "uncore_". "cpu" is any core.
	 */
	const char *unit;
	const char *description;
};

/* A zeroed table is empty. */
struct vendor_table {
	VECTOR(struct vendor_event) events;
	/* Arm's architectural events, which a CPU's own files refer to by name. */
	VECTOR(struct vendor_event) standard_events;
	/* The folder that was searched, or NULL if there is none, and the CPU that was looked for.
	 */
	const char *folder;
	const char *cpuid;
	/* A message for each file or event that was skipped. */
	string_vector problems;
	struct arena storage;
};

/* Loads this CPU's events from PMREC_EVENTS_DIR or a usual place. Finding none is no error. */
MUST_CHECK struct error *vendor_table_load(struct vendor_table *table);
void vendor_table_deinit(struct vendor_table *table);
#define AUTO_VENDOR_TABLE AUTO(vendor_table_deinit)

/* Adds the events of one file. `unit` is for those that name none; NULL makes them standard. */
MUST_CHECK struct error *vendor_table_parse(struct vendor_table *table, struct span json,
					    const char *unit);

/* Consumes an error about something that is being skipped. NULL is passed over. */
MUST_CHECK struct error *vendor_table_note(struct vendor_table *table, struct error *err);

bool vendor_event_is_for(const struct vendor_event *event, const struct pmu *pmu);

/* Whether a mapfile's first column, an extended regular expression or a MIDR, covers a CPU. */
bool cpuid_matches(const char *pattern, const char *cpuid);
