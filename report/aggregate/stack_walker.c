#include "report/aggregate/stack_walker.h"

void stack_walker_deinit(struct stack_walker *walker)
{
	vector_deinit(&walker->first_walks);
	map_deinit(&walker->ends);
	vector_deinit(&walker->unvisited);
}

/* 0 if the stack has not been walked from there. */
static uint32_t find_end(const struct stack_walker *walker, uint32_t start, uint32_t stack)
{
	const struct walk *first = &walker->first_walks.items[stack];
	return !first->end || first->start == start
		       ? first->end
		       : map_get(&walker->ends, map_pair(start, stack));
}

static bool remember_end(struct stack_walker *walker, uint32_t start, uint32_t stack, uint32_t end)
{
	struct walk *first = &walker->first_walks.items[stack];
	if (first->end)
		return map_put(&walker->ends, map_pair(start, stack), end);
	*first = (struct walk){ start, end };
	return true;
}

struct error *stack_walker_descend(struct stack_walker *walker, uint32_t stack, uint32_t *node)
{
	if (!stack)
		return walker->enter(walker->context, 0, node);
	const struct trace_stack *stacks = walker->input->trace->stacks.items;
	/*
	 * With a limit, where a stack's callers end up depends on the stack, so nothing is shared.
	 */
	uint64_t limit = walker->input->options->max_stack;
	uint32_t start = *node, known = 0;
	walker->unvisited.count = 0;
	TRY_ALLOC(vector_resize(&walker->first_walks, walker->input->trace->stacks.count));
	for (; stack && walker->unvisited.count < (limit ?: UINT64_MAX) &&
	       !(known = find_end(walker, start, stack));
	     stack = stacks[stack].caller)
		TRY_ALLOC(vector_push(&walker->unvisited, stack));
	*node = known ?: start;
	for (size_t i = walker->unvisited.count; i--;) {
		stack = walker->unvisited.items[i];
		TRY(walker->enter(walker->context, stacks[stack].frame, node));
		if (!limit)
			TRY_ALLOC(remember_end(walker, start, stack, *node));
	}
	return NULL;
}
