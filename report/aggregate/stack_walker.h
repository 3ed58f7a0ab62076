/*
 * Leads stacks from their roots down through some tree of the caller's. A part that many stacks
 * share is walked once, so the cost follows the size of the tree. It keeps to --max-stack.
 */
#pragma once

#include "report/input/input.h"

/* The node from which a stack was walked, and that where it ended; or zeros. */
struct walk {
	uint32_t start;
	uint32_t end;
};

struct stack_walker {
	/* Set these first. `enter` moves `*node` on to its child for a frame, which is never 0. */
	const struct input *input;
	struct error *(*enter)(void *context, uint32_t frame, uint32_t *node);
	void *context;

	/* By stack id, the first walk through it. Most stacks have no other. */
	VECTOR(struct walk) first_walks;
	/* Where the other walks end, by the node that they start from and the stack's id. */
	struct map ends;
	u32_vector unvisited;
};

void stack_walker_deinit(struct stack_walker *walker);

/* Moves `*node` on to where the stack ends. A stack that is not known has the one frame 0. */
MUST_CHECK struct error *stack_walker_descend(struct stack_walker *walker, uint32_t stack,
					      uint32_t *node);
