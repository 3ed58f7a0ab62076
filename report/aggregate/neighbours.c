#include "report/aggregate/neighbours.h"

/* The callers or the callees. */
struct side {
	call_node_vector *entries;
	/* By label, one more than the index in `entries`. */
	struct map positions;
	/* By entry, the last sum that was counted in it. */
	VECTOR(const struct sum *) counted;
};

struct finder {
	const struct input *input;
	struct call_node *function;
	struct side callers, callees;
	/* By stack id, whether the function is anywhere in it. */
	bool *holders;
	call_vector calls;
};

static void finder_deinit(struct finder *finder)
{
	map_deinit(&finder->callers.positions);
	map_deinit(&finder->callees.positions);
	vector_deinit(&finder->callers.counted);
	vector_deinit(&finder->callees.counted);
	free(finder->holders);
	vector_deinit(&finder->calls);
}

static struct error *find_holders(struct finder *finder)
{
	const struct trace *trace = finder->input->trace;
	AUTO_FREE bool *frames = calloc(trace->frames.count, sizeof(*frames));
	finder->holders = calloc(trace->stacks.count, sizeof(*finder->holders));
	TRY_ALLOC(frames && finder->holders);
	vector_for_each(call, &finder->input->symbolizer->calls)
		frames[call->frame] |= call->function == finder->function->id;
	finder->holders[0] = frames[0];
	for (size_t id = 1; id < trace->stacks.count; id++) {
		const struct trace_stack *stack = &trace->stacks.items[id];
		finder->holders[id] =
			frames[stack->frame] || (stack->caller && finder->holders[stack->caller]);
	}
	return NULL;
}

static struct error *count_neighbour(struct side *side, struct call_node neighbour,
				     const struct sum *sum)
{
	uint64_t *position = map_slot(&side->positions, call_node_label(&neighbour));
	TRY_ALLOC(position);
	if (!*position) {
		TRY_ALLOC(vector_push(side->entries, neighbour) && vector_add(&side->counted));
		*position = side->entries->count;
	}
	struct call_node *entry = &side->entries->items[*position - 1];
	entry->inlined &= neighbour.inlined;
	if (side->counted.items[*position - 1] != sum) {
		side->counted.items[*position - 1] = sum;
		entry->samples += sum->samples;
		entry->period += sum->period;
	}
	return NULL;
}

static struct call_node node_of_call(const struct call *call)
{
	return (struct call_node){ .kind = NODE_FUNCTION,
				   .id = call->function,
				   .inlined = call->inlined };
}

static struct error *count_sum(struct finder *finder, const struct sum *sum)
{
	TRY_ALLOC(input_expand_stack(finder->input, sum->key.stack,
				     input_expands_inlines(finder->input), &finder->calls));
	const struct call *calls = finder->calls.items;
	struct call_node *function = finder->function;
	bool is_there = false;
	for (size_t i = 0; i < finder->calls.count; i++) {
		if (calls[i].function != function->id)
			continue;
		is_there = true;
		if (i > 0)
			TRY(count_neighbour(&finder->callees, node_of_call(&calls[i - 1]), sum));
		if (i + 1 < finder->calls.count)
			TRY(count_neighbour(&finder->callers, node_of_call(&calls[i + 1]), sum));
		else if (input_marks_cut(finder->input, sum->key.flags))
			TRY(count_neighbour(&finder->callers,
					    (struct call_node){ .kind = NODE_CUT }, sum));
	}
	function->samples += is_there ? sum->samples : 0;
	function->period += is_there ? sum->period : 0;
	function->self_samples += calls[0].function == function->id ? sum->samples : 0;
	function->self_period += calls[0].function == function->id ? sum->period : 0;
	return NULL;
}

struct error *neighbours_init(struct neighbours *neighbours, const struct input *input,
			      const struct sums *sums, const struct selection *selection,
			      uint32_t function)
{
	*neighbours = (struct neighbours){ .function = { .kind = NODE_FUNCTION, .id = function } };
	AUTO(finder_deinit)
	struct finder finder = { .input = input,
				 .function = &neighbours->function,
				 .callers.entries = &neighbours->callers,
				 .callees.entries = &neighbours->callees };
	TRY(find_holders(&finder));
	vector_for_each(sum, &sums->all) {
		if (finder.holders[sum->key.stack] && selection_keeps(selection, sum))
			TRY(count_sum(&finder, sum));
	}
	vector_sort(&neighbours->callers, call_node_compare);
	vector_sort(&neighbours->callees, call_node_compare);
	return NULL;
}

void neighbours_deinit(struct neighbours *neighbours)
{
	vector_deinit(&neighbours->callers);
	vector_deinit(&neighbours->callees);
}
