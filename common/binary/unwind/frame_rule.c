#include "common/binary/unwind/frame_rule.h"

#include <dwarf.h>

#include "common/binary/unwind/expression.h"

/* The most that an epilogue pops before the code that a sample is in. */
#define POPPED_BYTES 256

/* How to recover one register. Without operations it is unchanged, or else undefined. */
struct column {
	Dwarf_Op storage[3];
	Dwarf_Op *operations;
	size_t count;
};

static bool column_read(Dwarf_Frame *row, int number, struct column *ret)
{
	return dwarf_frame_register(row, number, ret->storage, &ret->operations, &ret->count) == 0;
}

static bool column_is_undefined(const struct column *column)
{
	return column->count == 0 && column->operations;
}

/*
 * An undefined column counts as unchanged: for x86-64, libdw's defaults call rbx undefined,
 * although calls preserve it.
 */
static bool column_to_slot(const struct column *column, int16_t *ret)
{
	*ret = 0;
	if (column->count == 0)
		return true;
	if (column->count != 2 || column->operations[0].atom != DW_OP_call_frame_cfa ||
	    column->operations[1].atom != DW_OP_plus_uconst)
		return false;
	int64_t offset = column->operations[1].number;
	*ret = (int16_t)offset;
	return offset && *ret == offset;
}

static bool compact_frame_address(Dwarf_Frame *row, struct rule *rule)
{
	Dwarf_Op *operations;
	size_t count;
	if (dwarf_frame_cfa(row, &operations, &count) != 0 || count != 1 ||
	    operations->atom != DW_OP_bregx || operations->number >= MACHINE_MAX_REGISTERS)
		return false;
	rule->base_register = operations->number;
	rule->frame_offset = (int32_t)operations->number2;
	return rule->frame_offset == (int64_t)operations->number2;
}

void frame_rule_compact(Dwarf_Frame *row, const struct machine *machine, struct rule *ret)
{
	bool signal_frame = false;
	int return_column = dwarf_frame_info(row, NULL, NULL, &signal_frame);
	*ret = (struct rule){ RULE_EXPRESSIONS, .signal_frame = signal_frame };
	struct column column;
	if (column_read(row, return_column, &column) && column_is_undefined(&column)) {
		ret->kind = RULE_OUTERMOST;
		return;
	}
	if (ret->signal_frame || return_column != machine->saved[0] ||
	    !compact_frame_address(row, ret))
		return;
	/* Code that switches stacks, such as longjmp, says where the stack pointer is. */
	if (!column_read(row, machine->stack_pointer, &column) ||
	    (column.count && (column.count != 2 || column.operations[1].atom != DW_OP_stack_value)))
		return;
	for (size_t i = 0; i < machine->saved_count; i++) {
		if (!column_read(row, machine->saved[i], &column) ||
		    !column_to_slot(&column, &ret->slots[i]))
			return;
	}
	ret->kind = RULE_OFFSETS;
}

static bool recover(Dwarf_Frame *row, int number, struct frame_state *state, uint64_t frame_addr,
		    uint64_t *ret)
{
	struct column column;
	if (!column_read(row, number, &column))
		return false;
	uint64_t source = number;
	if (column.count == 1 && column.operations[0].atom == DW_OP_regx) {
		source = column.operations[0].number;
	} else if (column.count) {
		if (!expression_evaluate(column.operations, column.count, state, frame_addr, ret))
			return false;
		if (column.operations[column.count - 1].atom == DW_OP_stack_value)
			return true;
		/* If its slot is just below the stack pointer, an epilogue has popped it. */
		if (state->stack_addr - *ret - 1 >= POPPED_BYTES)
			return frame_read(state, *ret, ret);
	}
	if (!frame_knows(state, source))
		return false;
	*ret = state->registers[source];
	return true;
}

bool frame_rule_apply(Dwarf_Frame *row, uint64_t frame_addr, struct frame_state *state)
{
	const struct machine *machine = state->machine;
	bool signal_frame;
	int return_column = dwarf_frame_info(row, NULL, NULL, &signal_frame);
	Dwarf_Op *operations;
	size_t count;
	uint64_t value;
	if (dwarf_frame_cfa(row, &operations, &count) != 0 ||
	    (!frame_addr && !expression_evaluate(operations, count, state, 0, &frame_addr)) ||
	    !recover(row, return_column, state, frame_addr, &value))
		return false;

	struct frame_state caller = *state;
	caller.known = 0;
	frame_set(&caller, machine->program_counter, value);
	/* A signal frame holds every register, and a call preserves only some. */
	for (size_t i = !signal_frame;
	     i < (signal_frame ? machine->program_counter : machine->saved_count); i++) {
		uint8_t number = signal_frame ? i : machine->saved[i];
		if (recover(row, number, state, frame_addr, &value))
			frame_set(&caller, number, value);
	}
	struct column column;
	if (!column_read(row, machine->stack_pointer, &column) || !column.count ||
	    !recover(row, machine->stack_pointer, state, frame_addr, &value))
		value = frame_addr;
	frame_set(&caller, machine->stack_pointer, value);
	caller.ran_out = state->ran_out;
	*state = caller;
	return true;
}
