/*
 * Turns the vendor's metrics that were asked for into a recipe like a metric group's. The metrics
 * that a formula refers to are put into it, and so are the machine's constants. Where those decide
 * a condition, the events of the other branch are not needed.
 */
#pragma once

#include "record/stat/core_metrics.h"
#include "record/stat/count_source.h"
#include "record/stat/metric_group.h"

struct vendor_request {
	/* Names of metrics and of their groups. */
	const string_vector *words;
	/* Every metric. */
	bool wants_all;
	/* How many levels of the tree. */
	unsigned int topdown_level;
};

/* Adds a recipe to the group, unless nothing matches. It borrows text from the other arguments. */
MUST_CHECK struct error *vendor_recipe_add(struct metric_group *group,
					   const struct core_metrics *metrics,
					   struct count_source *source,
					   const struct vendor_request *request);
