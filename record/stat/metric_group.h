/*
 * A metric group: events, and formulas on their counts, read from the small INI format that
 * pmrec-stat(1) describes. Processors name their events differently, so a group may have several
 * recipes, each an [events] section with its [metrics]. Parsing knows nothing of this machine.
 */
#pragma once

#include "common/formula/formula.h"
#include "record/stat/ini.h"

/* The most events and metrics in one recipe, and recipes in one group. */
#define RECIPE_LINE_LIMIT 256
#define RECIPE_LIMIT 32

struct recipe_event {
	/* In the event grammar. */
	const char *spelling;
	struct ini_position at;
};

struct recipe_metric {
	const char *name;
	const char *unit;
	const struct formula *formula;
};

struct recipe {
	/* The events are scheduled as one group. */
	bool together;
	/* The group's `needs`. */
	const char *needs;
	VECTOR(struct recipe_event) events;
	VECTOR(struct recipe_metric) metrics;
	/* What formulas refer to: "seconds", then the events, then the metrics. */
	string_vector names;
};

/* A zeroed group is empty. */
struct metric_group {
	const char *description;
	/* What a machine must have for it, in words, or NULL. */
	const char *needs;
	VECTOR(struct recipe) recipes;
	struct arena storage;
};

/* `path` is for errors. The group needs metric_group_deinit() even after one. */
MUST_CHECK struct error *metric_group_parse(struct metric_group *group, const char *path,
					    struct span bytes);
void metric_group_deinit(struct metric_group *group);
#define AUTO_METRIC_GROUP AUTO(metric_group_deinit)
