/*
 * A function with its direct callers and callees. They are read off the stacks that hold the
 * function, with no call tree, which would take ten times the memory of the stacks.
 */
#pragma once

#include "report/aggregate/call_tree.h"

/* A sample counts once in each entry, however often its stack passes through. */
struct neighbours {
	/* Of each entry, only kind, id, inlined, samples and period are set. Heaviest first. */
	call_node_vector callers, callees;
	/* Its self and total. */
	struct call_node function;
};

/* The sums' stacks must have been resolved, as by call_tree_resolve(). */
MUST_CHECK struct error *neighbours_init(struct neighbours *neighbours, const struct input *input,
					 const struct sums *sums, const struct selection *selection,
					 uint32_t function);
void neighbours_deinit(struct neighbours *neighbours);
