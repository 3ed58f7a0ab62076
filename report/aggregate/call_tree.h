/*
 * One event's stacks merged into a tree, from the entry points down or upside down. Inlined calls
 * are expanded unless the user said --no-inline. Trees can be very deep, so walk them with
 * call_tree_next(), not by recursion. A zeroed tree is empty.
 */
#pragma once

#include "report/aggregate/sums.h"

/* Stands where the callers of a cut stack would be. */
#define CUT_STACK_NAME "[cut stack]"

enum node_kind {
	NODE_ROOT,
	NODE_COMM,
	NODE_CUT,
	NODE_FUNCTION,
};

/* Links are indices. The root is node 0, and so elsewhere 0 means none. */
struct call_node {
	/* The first four members identify a node. */
	enum node_kind kind;
	/* A function's id; for NODE_COMM, a thread of that name. */
	uint32_t id;
	uint32_t depth;
	/* Less than the node's own index. */
	uint32_t parent;
	/* Children run from the heaviest to the lightest. */
	uint32_t first_child;
	uint32_t next_sibling;
	bool inlined;
	/* Of the stacks that end here, and of all that pass through. */
	uint64_t self_samples;
	uint64_t self_period;
	uint64_t samples;
	uint64_t period;
};

typedef VECTOR(struct call_node) call_node_vector;

/* What a node stands for, whatever its place in the tree. */
static inline uint32_t call_node_label(const struct call_node *node)
{
	return node->id << 2 | node->kind;
}

/* For sorting: the heaviest comes first. */
int call_node_compare(const void *left, const void *right);

struct call_tree {
	call_node_vector nodes;
};

/* Resolves the frames of the sums' stacks in the detail that a tree shows. */
MUST_CHECK struct error *call_tree_resolve(const struct sums *sums, struct input *input);

/* From the entry points down. With `by_comm`, the first level is the threads' names. */
MUST_CHECK struct error *call_tree_init(struct call_tree *tree, struct input *input,
					const struct sums *sums, const struct selection *selection,
					bool by_comm);
/*
 * From the sampled functions up to their callers. Whole, this tree can be far larger than
 * `top_down`, so nodes lighter than `min_period` are left out.
 */
MUST_CHECK struct error *call_tree_init_inverted(struct call_tree *tree,
						 const struct call_tree *top_down,
						 uint64_t min_period);
void call_tree_deinit(struct call_tree *tree);
#define AUTO_CALL_TREE AUTO(call_tree_deinit)

/* The node after `node` in depth-first order, or 0. Without `descend`, skips its children. */
uint32_t call_tree_next(const struct call_tree *tree, uint32_t node, bool descend);

const char *call_node_name(const struct call_node *node, const struct symbolizer *symbolizer);
