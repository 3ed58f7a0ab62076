#include "common/binary/unwind/plain_rule.h"

#include <dwarf.h>

/* Compilers remember one state at a time, around an epilogue. */
#define MAX_REMEMBERED 4
/* Three instructions hold an operand in their low bits. */
#define PACKED_OPERAND 0x3f

/* A column holds the offset of a register's slot from the frame address, or one of these. */
enum {
	COLUMN_UNCHANGED = 0,
	COLUMN_UNDEFINED = INT16_MIN,
	COLUMN_NOT_PLAIN = INT16_MIN + 1,
};

/* One row of the table that the instructions describe. */
struct row {
	/* The frame address is this register plus the offset. */
	uint64_t base_register;
	int64_t frame_offset;
	int16_t columns[MACHINE_MAX_REGISTERS];
};

struct interpreter {
	const Dwarf_CIE *cie;
	struct cursor code;
	/* How far the wanted address lies beyond the start of `row`; the end, once it is in it. */
	uint64_t distance;
	bool arrived;
	struct row row, initial, remembered[MAX_REMEMBERED];
	size_t remembered_count;
};

/* Unsigned, so that damaged numbers wrap around instead of overflowing. */
static int64_t scale(const struct interpreter *state, uint64_t factored)
{
	return (int64_t)(factored * (uint64_t)state->cie->data_alignment_factor);
}

static void advance(struct interpreter *state, uint64_t factored)
{
	uint64_t step = factored * state->cie->code_alignment_factor;
	state->arrived = step > state->distance;
	state->distance -= step;
}

/* Registers that unwinding has no use for, such as vector registers, have no column. */
static void set_column(struct interpreter *state, uint64_t number, int16_t value)
{
	if (number < MACHINE_MAX_REGISTERS)
		state->row.columns[number] = value;
}

static void set_slot(struct interpreter *state, uint64_t number, uint64_t factored)
{
	int64_t offset = scale(state, factored);
	bool fits = offset && offset > COLUMN_NOT_PLAIN && offset <= INT16_MAX;
	set_column(state, number, fits ? offset : COLUMN_NOT_PLAIN);
}

static void restore_column(struct interpreter *state, uint64_t number)
{
	if (number < MACHINE_MAX_REGISTERS)
		state->row.columns[number] = state->initial.columns[number];
}

/* Follows an instruction whose first operand is a register. */
static bool follow_with_register(struct interpreter *state, uint8_t opcode)
{
	struct cursor *code = &state->code;
	uint64_t number = cursor_varint(code);
	switch (opcode) {
	case DW_CFA_def_cfa:
		state->row.base_register = number;
		state->row.frame_offset = (int64_t)cursor_varint(code);
		return true;
	case DW_CFA_def_cfa_register:
		state->row.base_register = number;
		return true;
	case DW_CFA_offset_extended:
		set_slot(state, number, cursor_varint(code));
		return true;
	case DW_CFA_offset_extended_sf:
		set_slot(state, number, cursor_signed_varint(code));
		return true;
	case DW_CFA_restore_extended:
		restore_column(state, number);
		return true;
	case DW_CFA_same_value:
		set_column(state, number, COLUMN_UNCHANGED);
		return true;
	case DW_CFA_undefined:
		set_column(state, number, COLUMN_UNDEFINED);
		return true;
	case DW_CFA_register:
		cursor_varint(code);
		set_column(state, number, COLUMN_NOT_PLAIN);
		return true;
	default:
		return false;
	}
}

/* Follows one instruction, or gives false if it is not a plain one. */
static bool follow(struct interpreter *state, const struct machine *machine)
{
	struct cursor *code = &state->code;
	uint8_t opcode = cursor_u8(code), operand = opcode & PACKED_OPERAND;
	switch (opcode > PACKED_OPERAND ? opcode - operand : opcode) {
	case DW_CFA_nop:
		return true;
	case DW_CFA_advance_loc:
		advance(state, operand);
		return true;
	case DW_CFA_advance_loc1:
		advance(state, cursor_u8(code));
		return true;
	case DW_CFA_advance_loc2:
		advance(state, cursor_u16(code));
		return true;
	case DW_CFA_advance_loc4:
		advance(state, cursor_u32(code));
		return true;
	case DW_CFA_offset:
		set_slot(state, operand, cursor_varint(code));
		return true;
	case DW_CFA_restore:
		restore_column(state, operand);
		return true;
	case DW_CFA_def_cfa_offset:
		state->row.frame_offset = (int64_t)cursor_varint(code);
		return true;
	case DW_CFA_remember_state:
		if (state->remembered_count == MAX_REMEMBERED)
			return false;
		state->remembered[state->remembered_count++] = state->row;
		return true;
	case DW_CFA_restore_state:
		if (!state->remembered_count)
			return false;
		state->row = state->remembered[--state->remembered_count];
		return true;
	case DW_CFA_GNU_args_size:
		cursor_varint(code);
		return true;
	/* The walk strips the signature off any return address, so it need not know of this. */
	case DW_CFA_AARCH64_negate_ra_state:
		return machine->arch == ARCH_ARM64;
	default:
		return follow_with_register(state, opcode);
	}
}

static bool run(struct interpreter *state, const struct machine *machine, struct span instructions)
{
	state->code = cursor_of(instructions);
	while (!state->arrived && cursor_remaining(&state->code)) {
		if (!follow(state, machine))
			return false;
	}
	return !state->code.failed;
}

static bool compact(const struct row *row, const struct machine *machine, struct rule *ret)
{
	int16_t return_slot = row->columns[machine->saved[0]];
	if (return_slot == COLUMN_UNDEFINED) {
		*ret = (struct rule){ .kind = RULE_OUTERMOST };
		return true;
	}
	*ret = (struct rule){ RULE_OFFSETS, .base_register = row->base_register,
			      .frame_offset = (int32_t)row->frame_offset };
	if (row->base_register >= MACHINE_MAX_REGISTERS || ret->frame_offset != row->frame_offset ||
	    row->columns[machine->stack_pointer] != COLUMN_UNCHANGED ||
	    (return_slot == COLUMN_UNCHANGED && !machine->has_link_register))
		return false;
	for (size_t i = 0; i < machine->saved_count; i++) {
		int16_t column = row->columns[machine->saved[i]];
		if (column == COLUMN_NOT_PLAIN)
			return false;
		ret->slots[i] = column == COLUMN_UNDEFINED ? COLUMN_UNCHANGED : column;
	}
	return true;
}

bool plain_rule_find(const struct eh_function *function, const struct machine *machine,
		     uint64_t elf_vaddr, struct rule *ret)
{
	const Dwarf_CIE *cie = &function->cie;
	bool is_signal_frame = strchr(cie->augmentation, 'S');
	if (is_signal_frame || cie->return_address_register != machine->saved[0])
		return false;
	struct interpreter state = { cie, .distance = elf_vaddr - function->elf_vaddr,
				     .row.base_register = MACHINE_MAX_REGISTERS };
	if (!run(&state, machine,
		 span_of(cie->initial_instructions,
			 cie->initial_instructions_end - cie->initial_instructions)))
		return false;
	state.initial = state.row;
	return run(&state, machine, function->instructions) && compact(&state.row, machine, ret);
}
