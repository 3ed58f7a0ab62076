#include "report/aggregate/stack_walker.h"

void stack_walker_deinit(struct stack_walker *walker)
{
	map_deinit(&walker->ends);
	vector_deinit(&walker->unvisited);
}

struct error *stack_walker_descend(struct stack_walker *walker, uint32_t stack, uint32_t *node)
{
	if (!stack)
		return walker->enter(walker->context, 0, node);
	const struct trace_stack *stacks = walker->input->trace->stacks.items;
	/* With a limit, where a stack's callers end up depends on the stack, so nothing is shared.
	 */
	uint64_t limit = walker->input->options->max_stack;
	uint32_t start = *node, known = 0;
	walker->unvisited.count = 0;
	for (; stack && walker->unvisited.count < (limit ?: UINT64_MAX) &&
	       !(known = map_get(&walker->ends, map_pair(start, stack)));
	     stack = stacks[stack].caller)
		TRY_ALLOC(vector_push(&walker->unvisited, stack));
	*node = known ?: start;
	for (size_t i = walker->unvisited.count; i--;) {
		stack = walker->unvisited.items[i];
		TRY(walker->enter(walker->context, stacks[stack].frame, node));
		if (!limit)
			TRY_ALLOC(map_put(&walker->ends, map_pair(start, stack), *node));
	}
	return NULL;
}
