#include "common/binary/accesses/hints.h"

#define LONGEST_CARRY 16
/* A function with more goes without the rest. */
#define MOST_HINTS (4 * MIB)

void hints_deinit(struct hints *hints)
{
	vector_deinit(&hints->all);
	vector_deinit(&hints->variables);
}

/* A variable often begins some instructions after its register got the value. */
static uint32_t carry_back(const struct routine_step *steps, uint32_t first, uint32_t base_bit)
{
	uint32_t step = first;
	while (first - step < LONGEST_CARRY && !step_starts_block(&steps[step]) &&
	       steps[step - 1].operation.flow == FLOW_NEXT &&
	       !(steps[step - 1].operation.written & base_bit))
		step--;
	return step;
}

static struct error *add_hints(struct hints *hints, const struct routine *routine,
			       const struct placement *placement, uint32_t index)
{
	const struct routine_step *steps = routine->steps.items;
	uint32_t base_bit = register_bit(placement->base);
	size_t first = vector_upper_bound(&routine->steps, operation.elf_vaddr,
					  MAX(placement->start_vaddr, 1) - 1);
	for (size_t i = first; i < routine->steps.count && hints->all.count < MOST_HINTS &&
			       steps[i].operation.elf_vaddr < placement->end_vaddr;
	     i++) {
		if (i == first || step_starts_block(&steps[i]) ||
		    steps[i - 1].operation.written & base_bit)
			TRY_ALLOC(vector_push(&hints->all, (struct hint){ i, index, false }));
		uint32_t early = i == first ? carry_back(steps, first, base_bit) : i;
		TRY_ALLOC(early == i ||
			  vector_push(&hints->all, (struct hint){ early, index, true }));
	}
	return NULL;
}

static int compare_hints(const void *left, const void *right)
{
	const struct hint *a = left, *b = right;
	return COMPARE(a->step, b->step) ?:
		       COMPARE(a->is_early, b->is_early) ?:
							   COMPARE(a->placement, b->placement);
}

struct error *hints_load(struct hints *hints, const struct routine *routine,
			 const struct function_variables *variables)
{
	hints->all.count = hints->variables.count = 0;
	for (uint32_t i = 0; i < variables->placements.count; i++) {
		const struct placement *placement = &variables->placements.items[i];
		if (placement->is_variable)
			TRY_ALLOC(vector_push(&hints->variables, i));
		if (placement->base < GENERAL_REGISTERS &&
		    placement->base != routine_stack_pointer(routine))
			TRY(add_hints(hints, routine, placement, i));
	}
	vector_sort(&hints->all, compare_hints);
	return NULL;
}
