/*
 * The top-down metrics that pmrec knows without a vendor's files, and the few events that they need
 * beyond those in sysfs. They have the same form as what is read from such files.
 */
#pragma once

#include "record/names/vendor_metrics.h"

struct builtin_event {
	const char *name;
	const char *terms;
	const char *description;
};

struct builtin_model {
	const char *title;
	/* As in a mapfile. NULL for any CPU whose kernel offers the events. */
	const char *cpuid;
	/* The PMU, as a vendor event's `unit`. NULL for any. */
	const char *unit;
	/* The slots in a cycle, which formulas call `width`. NULL if none does. */
	const char *width;
	/* Each list ends with an item that has no name. Any may be NULL. */
	const struct builtin_event *events[2];
	const struct builtin_metric *metrics[2];
};

/* Ends with one that has no title. Of those that fit a core, the first is the best. */
extern const struct builtin_model builtin_models[];

MUST_CHECK struct error *builtin_model_add_metrics(const struct builtin_model *model,
						   vendor_metric_vector *ret);
