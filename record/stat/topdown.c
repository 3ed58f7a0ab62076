#include "record/stat/topdown.h"

#include <math.h>
#include <strings.h>

#include "record/stat/core_metrics.h"

#define TOLERANCE_PERCENT 10
#define SLOT_ROOTS 4

bool topdown_is_useful_work(const struct series *node)
{
	return strcasecmp(metric_plain_name(node->name), "retiring") == 0;
}

const struct series *topdown_parent(const struct topdown_tree *tree, const struct series *node)
{
	return node->metric->parent ? &tree->series[node->metric->parent - 1] : NULL;
}

bool topdown_is_open(const struct topdown_tree *tree, const struct series *node)
{
	const struct series *parent = topdown_parent(tree, node);
	return node->metric->level &&
	       (!parent || (parent->is_above_threshold && topdown_is_open(tree, parent)));
}

/* Useful work is the answer only where nothing else is. */
static const struct series *largest_part(const struct topdown_tree *tree,
					 const struct series *parent)
{
	const struct series *largest = NULL;
	for (size_t i = 0; i < tree->recipe->metrics.count; i++) {
		const struct series *node = &tree->series[i];
		if (!node->metric->level || topdown_parent(tree, node) != parent ||
		    !node->is_above_threshold)
			continue;
		if (!largest || topdown_is_useful_work(largest) ||
		    (node->mean > largest->mean && !topdown_is_useful_work(node)))
			largest = node;
	}
	return largest;
}

struct topdown_tree topdown_tree_read(const struct plan *plan, const struct planned_recipe *planned,
				      const struct count_place *place)
{
	struct topdown_tree tree = { planned->recipe,
				     .series = place->series + plan->measures.count };
	for (const struct planned_recipe *earlier = plan->recipes.items; earlier < planned;
	     earlier++)
		tree.series += earlier->recipe->metrics.count;
	size_t counted = 0, missing = 0;
	for (size_t i = 0; i < tree.recipe->metrics.count; i++) {
		const struct series *node = &tree.series[i];
		if (node->metric->level != 1)
			continue;
		tree.total += node->status == VALUE_COUNTED ? node->mean : 0;
		counted += node->status == VALUE_COUNTED;
		missing += node->status != VALUE_COUNTED;
	}
	tree.has_values = tree.total != 0;
	tree.is_partial = missing && tree.total < 100 - TOLERANCE_PERCENT;
	if (counted < SLOT_ROOTS || tree.is_partial)
		tree.total = NAN;
	for (const struct series *part; (part = largest_part(&tree, tree.limit));)
		tree.limit = part;
	return tree;
}

bool topdown_is_inconsistent(const struct topdown_tree *tree)
{
	return tree->has_values && fabs(tree->total - 100) > TOLERANCE_PERCENT;
}
