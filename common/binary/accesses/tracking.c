#include "common/binary/accesses/tracking.h"

/* Real code settles in a handful. After that many, each block is looked at by itself. */
#define MOST_PASSES 64

struct block {
	struct registers registers;
	uint32_t first_step;
	bool is_reached, has_changed;
};

struct tracker {
	const struct function_facts *facts;
	VECTOR(struct block) blocks;
	/* What holds at every indirect jump, and so at the cases of a switch. */
	struct block switches;
	bool has_changed;
};

static void tracker_deinit(struct tracker *tracker)
{
	vector_deinit(&tracker->blocks);
}

static void arrive(struct tracker *tracker, struct block *block, const struct registers *registers,
		   uint32_t step)
{
	if (!block->is_reached)
		block->registers = *registers;
	else if (!registers_merge(&block->registers, registers, tracker->facts, step))
		return;
	tracker->has_changed = block->is_reached = block->has_changed = true;
}

/* The hints come before the merge, so that a path on which a pointer was unknown spoils nothing. */
static void go_to(struct tracker *tracker, struct registers registers, uint32_t step)
{
	size_t end = vector_upper_bound(&tracker->blocks, first_step, step);
	registers_leave_block(&registers);
	registers_take_hints(&registers, tracker->facts, step);
	arrive(tracker, &tracker->blocks.items[end - 1], &registers, step);
}

/* Either passes what it finds on to the blocks that follow, or fills in `places`. */
static void run_block(struct tracker *tracker, const struct block *block, struct type_place *places)
{
	const struct function_facts *facts = tracker->facts;
	const struct routine *routine = facts->routine;
	struct registers registers = block->is_reached ? block->registers : registers_unknown();
	uint32_t next = block->first_step;
	do {
		uint32_t index = next++;
		const struct routine_step *step = &routine->steps.items[index];
		registers_take_hints(&registers, facts, index);
		if (places)
			places[index] = registers_accessed_place(&registers, facts, index);
		registers_execute(&registers, facts, index);
		if (!places && step->target != NO_STEP)
			go_to(tracker, registers, step->target);
		if (!places && step->operation.flow == FLOW_INDIRECT_JUMP)
			arrive(tracker, &tracker->switches, &registers, index);
	} while (next < routine->steps.count && !step_starts_block(&routine->steps.items[next]));
	if (!places && next < routine->steps.count && routine->steps.items[next].follows_on)
		go_to(tracker, registers, next);
}

static void run_pass(struct tracker *tracker)
{
	bool has_new_cases = tracker->switches.has_changed;
	tracker->has_changed = tracker->switches.has_changed = false;
	vector_for_each(block, &tracker->blocks) {
		const struct routine_step *step =
			&tracker->facts->routine->steps.items[block->first_step];
		if (has_new_cases && block->first_step && step->first_jump_here == NO_STEP)
			go_to(tracker, tracker->switches.registers, block->first_step);
		if (!block->has_changed)
			continue;
		block->has_changed = false;
		run_block(tracker, block, NULL);
	}
}

struct error *tracking_find_places(const struct function_facts *facts, type_place_vector *ret)
{
	const struct routine *routine = facts->routine;
	TRY_ALLOC(vector_resize(ret, routine->steps.count));
	if (!routine->steps.count)
		return NULL;
	AUTO(tracker_deinit) struct tracker tracker = { .facts = facts };
	for (uint32_t i = 0; i < routine->steps.count; i++) {
		if (step_starts_block(&routine->steps.items[i]))
			TRY_ALLOC(vector_push(&tracker.blocks, (struct block){ .first_step = i }));
	}
	go_to(&tracker, registers_at_entry(facts), 0);
	for (int pass = 0; tracker.has_changed && pass < MOST_PASSES; pass++)
		run_pass(&tracker);
	vector_for_each(block, &tracker.blocks) {
		block->is_reached &= !tracker.has_changed;
		run_block(&tracker, block, ret->items);
	}
	return NULL;
}
