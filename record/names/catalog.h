/* Every event that this machine has a name for, by PMU. Making the catalog opens none of them. */
#pragma once

#include "record/names/vendor.h"

struct catalog_event {
	const char *name;
	/* A second name, or NULL. */
	const char *synonym;
	/* "hardware", "cache", "software", "sysfs", "vendor", "libpfm4" or "tracepoint". */
	const char *kind;
	/* Terms, such as "event=0x3c,umask=0x1". */
	const char *encoding;
	const char *description;
	const char *unit;
	double scale;
};

/* One PMU, or a family of instances, which the first stands for. */
struct catalog_section {
	struct pmu *pmu;
	const char *title;
	size_t instances;
	/* A pattern asked for the PMU itself, or there were no patterns. */
	bool wanted_whole;
	VECTOR(struct catalog_event) events;
};

struct catalog {
	VECTOR(struct catalog_section) sections;
	/* What was skipped, and what is missing and why. */
	string_vector notes;
	struct pmu_set pmus;
	struct vendor_table vendor;
	struct arena storage;
};

/*
 * Keeps the events whose name, kind or PMU matches one of the patterns, which end with NULL; or
 * all if there are none. Deinitialize the catalog even after an error.
 */
MUST_CHECK struct error *catalog_init(struct catalog *catalog, char *const *patterns);
void catalog_deinit(struct catalog *catalog);
#define AUTO_CATALOG AUTO(catalog_deinit)

/* Whether there are no patterns, or one is a glob for the text or a part of it, in any case. */
bool patterns_match(char *const *patterns, const char *text);
