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

/* A formula's names are the time measured, then the recipe's events, and then its metrics. */
#define NAME_OF_SECONDS 0
#define NAME_OF_FIRST_EVENT 1

struct vendor_metric;

struct recipe_metric {
	const char *name;
	const char *unit;
	const struct formula *formula;
	/* The names in the formula. */
	u32_vector inputs;

	/* The rest is for recipes that are made from a vendor's metrics: see vendor_recipe.h. */
	const struct vendor_metric *vendors;
	/* Why it has no formula, or NULL. */
	const char *refusal;
	/* Its names are the indices of the recipe's metrics. May be NULL. */
	const struct formula *threshold;
	/*
	 * In the top-down tree: from 1 on, and one more than the index of the node above. Else 0.
	 */
	unsigned int level;
	uint32_t parent;
	bool has_further_levels;
	/* Only a threshold needs it. */
	bool is_hidden;
	/* It is no metric, but states one of the machine's constants. */
	bool is_constant;
	bool assumes_constants;
};

struct recipe {
	/* The events are scheduled as one group. */
	bool together;
	/* The group's `needs`. */
	const char *needs;
	VECTOR(struct recipe_event) events;
	VECTOR(struct recipe_metric) metrics;
	/* What a group's file calls each of the names. */
	string_vector names;

	/* For a vendor's metrics, the CPU that they are for, and else NULL. */
	const char *cpuid;
	/* False for saved counts that do not say, so that this machine's stands in. */
	bool is_cpuid_known;
	/* NULL unless the CPU is hybrid. */
	const char *core_type;
	/* How many levels of the top-down tree were asked for, or 0 if it has none. */
	unsigned int topdown_level;
	/* NULL unless a built-in model gives the tree. */
	const char *builtin_title;
	/* What gets the vendor's files, or NULL if they are there. */
	const char *download_command;
};

static inline bool recipe_is_vendors(const struct recipe *recipe)
{
	return recipe->cpuid != NULL;
}

/* NULL for a name that is no event. */
static inline const struct recipe_event *recipe_event_named(const struct recipe *recipe,
							    uint32_t name)
{
	size_t index = name - NAME_OF_FIRST_EVENT;
	return name != NAME_OF_SECONDS && index < recipe->events.count
		       ? &recipe->events.items[index]
		       : NULL;
}

/* Fills in its `inputs`. */
MUST_CHECK struct error *recipe_add_metric(struct recipe *recipe, struct recipe_metric metric);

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
