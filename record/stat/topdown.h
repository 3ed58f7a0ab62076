/*
 * Reads a top-down tree's results: which branches deserve attention, and what limits the program.
 */
#pragma once

#include "record/stat/results.h"

struct topdown_tree {
	const struct recipe *recipe;
	/* One for each of the recipe's metrics. Those with a level are the nodes, parents first. */
	const struct series *series;
	/* The sum of level 1, or NaN if a part is missing or it is not meant to add up. */
	double total;
	/* Something on level 1 has a value. */
	bool has_values;
	/* A part of level 1 is missing that may be larger than the others. */
	bool is_partial;
	/*
	 * The largest node above its threshold, followed down as far as that goes. NULL for none.
	 */
	const struct series *limit;
};

/* `planned` has a tree, and is one of the plan's. */
struct topdown_tree topdown_tree_read(const struct plan *plan, const struct planned_recipe *planned,
				      const struct count_place *place);

/* Whether it is the root for the slots that were not lost. */
bool topdown_is_useful_work(const struct series *node);

/* NULL on level 1. */
const struct series *topdown_parent(const struct topdown_tree *tree, const struct series *node);
/* Whether it is a node, and all those above it are above their thresholds. */
bool topdown_is_open(const struct topdown_tree *tree, const struct series *node);
/* Whether level 1 is so far from 100% that counts and formulas do not go together. */
bool topdown_is_inconsistent(const struct topdown_tree *tree);
