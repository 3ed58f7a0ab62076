/*
 * Where counts come from: this machine, or a file of saved counts. Vendors' formulas depend on that
 * machine: on its model and its types of core, on which events it has, and on its constants.
 */
#pragma once

#include "record/grammar/event.h"
#include "record/names/vendor.h"
#include "record/stat/saved_counts.h"

struct machine_constant {
	const char *name;
	/* NaN if it is not known. */
	double value;
	/* Saved counts lack it, so it is this machine's. */
	bool is_assumed;
};

/* Set the first two members, and leave the rest zeroed. It must not move. */
struct count_source {
	/* NULL for this machine. */
	const struct saved_counts *saved;
	/* Everything that runs on the CPUs is counted. */
	bool whole_cpus;

	/* Those that have been asked for. */
	VECTOR(struct machine_constant) constants;
	/* Spellings are parsed into this, to see whether the machine knows them. */
	struct event_list trials;
	struct arena storage;
};

void count_source_deinit(struct count_source *source);

typedef VECTOR(struct core_type) core_type_vector;

/* There is always one. */
MUST_CHECK struct error *count_source_core_types(struct count_source *source,
						 core_type_vector *ret);

/* The CPU that PMREC_CPUID or the saved counts name, or NULL. */
const char *count_source_stated_cpuid(const struct count_source *source);

/* From a name in a vendor's formula to the spelling by which to count it, or to look it up. */
MUST_CHECK struct error *count_source_spell(struct count_source *source, const char *published,
					    struct core_type core, const char **ret);

/* How many PMUs count an event: 0 if it is missing. Saved counts say only whether it is there. */
MUST_CHECK struct error *count_source_instances(struct count_source *source, const char *spelling,
						size_t *ret);

/* `name` is a constant's canonical name, or "source_count(SPELLING)". */
MUST_CHECK struct error *count_source_constant(struct count_source *source, const char *name,
					       struct core_type core, struct machine_constant *ret);
