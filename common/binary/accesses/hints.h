/*
 * What DWARF says about a routine's registers, arranged by instruction. A register keeps its value
 * until it is written, so a placement is stated only where it begins, after such a write, and where
 * paths meet.
 */
#pragma once

#include "common/binary/accesses/value.h"
#include "common/binary/instructions/routine.h"

struct hint {
	/* It holds before this step. */
	uint32_t step;
	/* An index of the function's placements. */
	uint32_t placement;
	/* It is carried back from where the placement begins, and only fills a gap. */
	bool is_early;
};

/* A zeroed one is empty, and can be loaded many times. */
struct hints {
	/* In order of step. */
	VECTOR(struct hint) all;
	/* The placements of variables that may lie in the stack frame. */
	u32_vector variables;
};

MUST_CHECK struct error *hints_load(struct hints *hints, const struct routine *routine,
				    const struct function_variables *variables);
void hints_deinit(struct hints *hints);

/* The index of a step's first hint, or of the next step's. */
static inline size_t hints_from(const struct hints *hints, uint32_t step)
{
	return step ? vector_upper_bound(&hints->all, step, step - 1) : 0;
}
