/*
 * What the registers hold at one point of a function, and how that changes: by an instruction, by
 * what DWARF says there, and where two paths meet. Optimized code keeps most pointers in registers
 * that belong to no variable, so their types have to be followed from those that do.
 */
#pragma once

#include "common/binary/accesses/hints.h"

struct registers {
	struct value of[GENERAL_REGISTERS];
};

/* All that is known of one function. */
struct function_facts {
	struct unit_variables *unit;
	const struct routine *routine;
	const struct function_variables *variables;
	const struct hints *hints;
};

struct registers registers_unknown(void);
/* As a call leaves them. */
struct registers registers_at_entry(const struct function_facts *facts);

/* Adds what DWARF says before a step. */
void registers_take_hints(struct registers *registers, const struct function_facts *facts,
			  uint32_t step);
void registers_execute(struct registers *registers, const struct function_facts *facts,
		       uint32_t step);
void registers_leave_block(struct registers *registers);
/* Keeps what also holds of `other` before a step, and says whether that has changed anything. */
bool registers_merge(struct registers *registers, const struct registers *other,
		     const struct function_facts *facts, uint32_t step);

/* The object that a step accesses. The type is NULL if that is not known. */
struct type_place registers_accessed_place(const struct registers *registers,
					   const struct function_facts *facts, uint32_t step);
