#include "report/input/frame_choice.h"

void frame_choice_deinit(struct frame_choice *choice)
{
	vector_deinit(&choice->firsts);
	map_deinit(&choice->firsts_by_contents);
}

bool trace_has_managed_frames(const struct trace *trace)
{
	vector_for_each(module, &trace->modules) {
		if (module->kind == MODULE_MANAGED && *module->path)
			return true;
	}
	return false;
}

static struct error *add_empty_frame(struct frame_choice *choice, struct trace *trace)
{
	struct trace_frame frame = { .module = trace->modules.count,
				     .function = trace->functions.count };
	struct trace_module module = { .kind = MODULE_MANAGED, .path = "", .name = "[native]" };
	struct trace_function function = { .name = NO_MANAGED_FRAMES_NAME, .file = "" };
	choice->empty_frame = trace->frames.count;
	TRY_ALLOC(vector_push(&trace->modules, module) &&
		  vector_push(&trace->functions, function) && vector_push(&trace->frames, frame));
	return NULL;
}

/* A stack's caller has a lower id, and so has been rewritten already. */
static struct error *rewrite(struct frame_choice *choice, enum frame_kinds kept,
			     struct trace *trace, uint32_t id, uint32_t *ret_first)
{
	struct trace_stack *stack = &trace->stacks.items[id];
	uint32_t caller = choice->firsts.items[stack->caller];
	if (frame_is_managed(&trace->frames.items[stack->frame]) != (kept == FRAMES_MANAGED)) {
		*ret_first = caller;
		*stack = caller ? trace->stacks.items[caller]
				: (struct trace_stack){ .frame = choice->empty_frame };
		return NULL;
	}
	stack->caller = caller;
	uint64_t *first = map_slot(&choice->firsts_by_contents, map_pair(caller, stack->frame));
	TRY_ALLOC(first);
	*first = *first ?: id;
	*ret_first = (uint32_t)*first;
	return NULL;
}

struct error *frame_choice_apply(struct frame_choice *choice, enum frame_kinds kept,
				 struct trace *trace)
{
	if (kept == FRAMES_ALL)
		return NULL;
	if (kept == FRAMES_MANAGED && !choice->empty_frame)
		TRY(add_empty_frame(choice, trace));
	size_t done = MAX(choice->firsts.count, 1);
	TRY_ALLOC(vector_resize(&choice->firsts, trace->stacks.count));
	for (uint32_t id = done; id < trace->stacks.count; id++)
		TRY(rewrite(choice, kept, trace, id, &choice->firsts.items[id]));
	return NULL;
}
