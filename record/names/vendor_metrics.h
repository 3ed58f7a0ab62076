/*
 * The metrics that CPU vendors publish, read into one form from three: Linux's pmu-events, Intel's
 * perfmon and Arm's telemetry files. Formulas stay text until a metric is asked for.
 */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"
#include "common/base/vector.h"

#define VENDOR_METRIC_LIMIT 10000

struct json_t;

/* Intel's formulas use letters, which each metric defines for itself. */
struct metric_alias {
	const char *alias;
	const char *name;
	bool is_constant;
};

struct metric_expression {
	const char *text;
	const struct metric_alias *aliases;
	size_t alias_count;
};

/* Text that a file does not give is NULL, except for the name, formula, unit and description. */
struct vendor_metric {
	const char *name;
	/* What Intel's thresholds call it. */
	const char *legacy_name;
	const char *description;
	/* The formula's value times `scale` is in `unit`. Other formulas see it unscaled. */
	struct metric_expression formula;
	double scale;
	const char *unit;
	/* True when the value deserves attention. */
	struct metric_expression threshold;
	/* Separated by semicolons. */
	const char *groups;
	/* The metric that it is a part of. Linux's files say so by a group named PARENT_group. */
	const char *parent;
	/* The event whose samples show where it happens. */
	const char *sample_event;
	/* The groups that Arm suggests looking at next, separated by commas. */
	const char *next_groups;
	/* On a hybrid CPU, the PMU of the core type that it is for. */
	const char *core_type;
	/* An erratum keeps its events from being counted as a group. */
	bool never_together;
	/* It is pmrec's own; and of those, only a part of other formulas. */
	bool is_builtin;
	bool is_internal;
};

typedef VECTOR(struct vendor_metric) vendor_metric_vector;

struct vendor_metrics {
	vendor_metric_vector all;
	/* Arm's architectural metrics, which a CPU's own files refer to by name. */
	vendor_metric_vector standard;
};

/* Adds the metrics of a file in any of the forms. `unit` is as for vendor_table_parse(). */
MUST_CHECK struct error *vendor_metrics_add(struct vendor_metrics *metrics,
					    const struct json_t *root, const char *unit,
					    struct arena *storage);

/* Names match in any letter case. */
bool vendor_metric_is_in_group(const struct vendor_metric *metric, const char *group);
bool vendor_metric_is_part_of(const struct vendor_metric *metric, const char *parent);
