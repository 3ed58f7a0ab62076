#include "format/ingest/python_stacks.h"

#include "common/base/cursor.h"

static void generation_deinit(struct python_generation *generation)
{
	map_deinit(&generation->codes);
	map_deinit(&generation->places);
	arena_deinit(&generation->storage);
}

void python_stacks_deinit(struct python_stacks *stacks)
{
	for (size_t i = 0; i < ARRAY_SIZE(stacks->generations); i++)
		generation_deinit(&stacks->generations[i]);
	for (size_t i = 0; stacks->waiting && i < PYTHON_WAITING_SLOTS; i++)
		vector_deinit(&stacks->waiting[i].frames);
	free(stacks->waiting);
}

/* NULL if that time's descriptions have been forgotten. */
static struct python_generation *generation_at(struct python_stacks *stacks, uint64_t time_ns)
{
	uint64_t number = time_ns / PYTHON_KEY_LIFETIME_NS;
	struct python_generation *generation =
		&stacks->generations[number % ARRAY_SIZE(stacks->generations)];
	if (number > generation->number) {
		generation_deinit(generation);
		*generation = (struct python_generation){ .number = number };
	}
	return number == generation->number ? generation : NULL;
}

static struct error *add_code(struct python_generation *generation, struct span record)
{
	const struct python_code *code;
	TRY(python_code_decode(record, &generation->storage, &code));
	TRY_ALLOC(!code || map_put(&generation->codes, code->key, (uintptr_t)code));
	return NULL;
}

/* Gives the function TRACE_NONE if the frame's code has not been described. */
static struct error *name_frame(struct python_stacks *stacks, struct python_generation *generation,
				struct python_frame frame, struct managed_frame *ret)
{
	*ret = (struct managed_frame){ TRACE_NONE, 0, frame.anchor };
	uint64_t place_key = hash_word(frame.code_key) + frame.instruction;
	const uint64_t *place = map_find(&generation->places, place_key);
	if (place) {
		ret->function = *place >> 32;
		ret->line = (uint32_t)*place;
		return NULL;
	}
	const struct python_code *code = map_get_pointer(&generation->codes, frame.code_key);
	if (!code)
		return NULL;
	struct trace_function function = { code->name, code->file, code->first_line };
	TRY(managed_functions_number(stacks->functions, &function, &ret->function));
	ret->line = python_code_line(code, frame.instruction);
	TRY_ALLOC(map_put(&generation->places, place_key, map_pair(ret->function, ret->line)));
	return NULL;
}

static struct error *add_stack(struct python_stacks *stacks, struct python_generation *generation,
			       struct python_record_header header, struct cursor *cur)
{
	if (!stacks->waiting)
		TRY_ALLOC(stacks->waiting = calloc(PYTHON_WAITING_SLOTS, sizeof(*stacks->waiting)));
	struct waiting_stack *stack = &stacks->waiting[header.tid % PYTHON_WAITING_SLOTS];
	uint32_t end = cursor_u32(cur), count = cursor_u32(cur);
	stack->header = header;
	stack->is_cut = end == PYTHON_WALK_TOO_DEEP;
	stack->frames.count = 0;
	if (end == PYTHON_WALK_FAILED ||
	    count > cursor_remaining(cur) / sizeof(struct python_frame))
		return NULL;
	TRY_ALLOC(vector_reserve(&stack->frames, count));
	for (size_t i = 0; i < count; i++) {
		struct managed_frame *frame = &stack->frames.items[i];
		TRY(name_frame(stacks, generation, CURSOR_READ(cur, struct python_frame), frame));
		if (frame->function == TRACE_NONE)
			return NULL;
	}
	stack->frames.count = count;
	return NULL;
}

struct error *python_stacks_add(struct python_stacks *stacks, struct span record)
{
	struct cursor cur = cursor_of(record);
	struct python_record_header header = CURSOR_READ(&cur, struct python_record_header);
	struct python_generation *generation = generation_at(stacks, header.time_ns);
	if (cur.failed || !generation)
		return NULL;
	return header.kind == PYTHON_RECORD_CODE ? add_code(generation, record)
						 : add_stack(stacks, generation, header, &cur);
}

struct managed_stack python_stacks_take(struct python_stacks *stacks, uint32_t tid,
					uint64_t time_ns)
{
	struct waiting_stack *stack =
		stacks->waiting ? &stacks->waiting[tid % PYTHON_WAITING_SLOTS] : NULL;
	if (!stack || stack->header.tid != tid ||
	    time_ns - stack->header.time_ns > stack->header.slack_ns)
		return (struct managed_stack){ 0 };
	size_t size = stack->frames.count * sizeof(*stack->frames.items);
	stack->frames.count = 0;
	return (struct managed_stack){ span_of(stack->frames.items, size), stack->is_cut };
}
