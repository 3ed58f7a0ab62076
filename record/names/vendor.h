/*
 * The names that CPU vendors give their events, from JSON as Intel's perfmon repository, Linux's
 * tools/perf/pmu-events or Arm's telemetry files have it. A mapfile.csv says which files describe
 * which CPU. Each event becomes a list of terms, so from there on it is treated as if sysfs had
 * named it. The same files hold the vendor's metrics.
 */
#pragma once

#include "record/names/vendor_metrics.h"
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
	/* It is one of builtin_models.h. */
	bool is_builtin;
};

/* A zeroed table is empty. */
struct vendor_table {
	/* Set these first if need be. The CPU is otherwise PMREC_CPUID, or this machine's. */
	bool wants_metrics;
	const char *cpuid;

	/* Those of files come first. */
	VECTOR(struct vendor_event) events;
	size_t events_from_files;
	struct vendor_metrics metrics;
	/* Arm's architectural events, which a CPU's own files refer to by name. */
	VECTOR(struct vendor_event) standard_events;
	/* The folder that was searched, or NULL if there is none. */
	const char *folder;
	/* It has files for several CPUs. */
	bool is_chosen_by_cpuid;
	/* A message for each file or event that was skipped. */
	string_vector problems;
	struct arena storage;
};

/* Loads this CPU's events from PMREC_EVENTS_DIR or a usual place. Finding none is no error. */
MUST_CHECK struct error *vendor_table_load(struct vendor_table *table);
void vendor_table_deinit(struct vendor_table *table);
#define AUTO_VENDOR_TABLE AUTO(vendor_table_deinit)

/* Adds what one file holds. `unit` is for those that name none; NULL makes them standard. */
MUST_CHECK struct error *vendor_table_parse(struct vendor_table *table, struct span json,
					    const char *unit);

/* Consumes an error about something that is being skipped. NULL is passed over. */
MUST_CHECK struct error *vendor_table_note(struct vendor_table *table, struct error *err);

/* The CPU that one of Arm's telemetry files describes, as a MIDR. 0 for any other text. */
MUST_CHECK struct error *vendor_file_midr(struct span json, uint64_t *ret);

struct core_type {
	/* On a hybrid CPU, the name of its PMU. Otherwise NULL. */
	const char *pmu;
	bool has_first_cpu;
};

struct core_type core_type_of_pmu(const struct pmu *pmu);

/* Whether what a file says of `unit` holds for a type of core. */
bool vendor_unit_is_for(const char *unit, struct core_type core);
bool vendor_event_is_for(const struct vendor_event *event, const struct pmu *pmu);

/* Whether a mapfile's first column, an extended regular expression or a MIDR, covers a CPU. */
MUST_CHECK struct error *cpuid_match(const char *pattern, const char *cpuid, bool *ret);
