/*
 * The facts about a machine that vendors' formulas use, such as whether SMT is on. Linux and Intel
 * name them differently. Linux's name, in lower case, is the canonical one.
 */
#pragma once

#include "common/base/error.h"

#define CONSTANT_SLOTS "#slots"
/* How many PMUs count the event that follows in brackets. */
#define SOURCE_COUNT "source_count("

/* Whether it is the name of some constant, and not of an event. */
bool is_constant_name(const char *name);

/* NULL if it is not a known constant. */
const char *constant_canonical_name(const char *name);

/*
 * This machine's value, or NaN. `core_pmu` is NULL unless there are several. `whole_cpus` says that
 * all that runs on the CPUs is counted.
 */
MUST_CHECK struct error *constant_read(const char *canonical_name, const char *core_pmu,
				       bool whole_cpus, double *ret);

/* If a formula means the time measured by this name, its unit in seconds. Otherwise 0. */
double duration_unit(const char *name);
