#include "common/binary/unwind/expression.h"

#include <dwarf.h>

#define MAX_DEPTH 32
#define MAX_STEPS 256

/* Failure is sticky, as with a cursor. */
struct evaluation {
	struct frame_state *state;
	uint64_t frame_addr;
	uint64_t stack[MAX_DEPTH];
	size_t depth;
	bool failed;
};

static uint64_t fail(struct evaluation *run)
{
	run->failed = true;
	return 0;
}

static uint64_t peek(struct evaluation *run, uint64_t below_top)
{
	return below_top < run->depth ? run->stack[run->depth - 1 - below_top] : fail(run);
}

static uint64_t pop(struct evaluation *run)
{
	return run->depth ? run->stack[--run->depth] : fail(run);
}

static void push(struct evaluation *run, uint64_t value)
{
	if (run->depth == MAX_DEPTH)
		fail(run);
	else
		run->stack[run->depth++] =
			run->state->machine->word_size == 4 ? (uint32_t)value : value;
}

static uint64_t register_value(struct evaluation *run, uint64_t number)
{
	if (number == ARM64_VG && run->state->vector_granules)
		return run->state->vector_granules;
	return frame_knows(run->state, number) ? run->state->registers[number] : fail(run);
}

static uint64_t load(struct evaluation *run, uint64_t size)
{
	uint64_t value;
	if (!frame_read(run->state, pop(run), &value))
		return fail(run);
	return size < sizeof(value) ? value & (BIT(size * 8) - 1) : value;
}

static uint64_t combine(struct evaluation *run, uint8_t operation)
{
	uint64_t right = pop(run), left = pop(run);
	int order = COMPARE((int64_t)left, (int64_t)right);
	switch (operation) {
	case DW_OP_plus:
		return left + right;
	case DW_OP_minus:
		return left - right;
	case DW_OP_mul:
		return left * right;
	case DW_OP_and:
		return left & right;
	case DW_OP_or:
		return left | right;
	case DW_OP_xor:
		return left ^ right;
	case DW_OP_shl:
		return right < 64 ? left << right : 0;
	case DW_OP_shr:
		return right < 64 ? left >> right : 0;
	case DW_OP_shra:
		return (int64_t)left >> MIN(right, 63);
	case DW_OP_eq:
		return order == 0;
	case DW_OP_ne:
		return order != 0;
	case DW_OP_lt:
		return order < 0;
	case DW_OP_le:
		return order <= 0;
	case DW_OP_gt:
		return order > 0;
	case DW_OP_ge:
		return order >= 0;
	default:
		return fail(run);
	}
}

/* The value that an operation leaves on the stack. */
static uint64_t compute(struct evaluation *run, const Dwarf_Op *operation)
{
	switch (operation->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return operation->atom - DW_OP_lit0;
	case DW_OP_const1u ... DW_OP_consts:
		return operation->number;
	case DW_OP_breg0 ... DW_OP_breg31:
		return register_value(run, operation->atom - DW_OP_breg0) + operation->number;
	case DW_OP_bregx:
		return register_value(run, operation->number) + operation->number2;
	case DW_OP_call_frame_cfa:
		return run->frame_addr;
	case DW_OP_deref:
		return load(run, sizeof(uint64_t));
	case DW_OP_deref_size:
		return load(run, operation->number);
	case DW_OP_dup:
		return peek(run, 0);
	case DW_OP_over:
		return peek(run, 1);
	case DW_OP_pick:
		return peek(run, operation->number);
	case DW_OP_plus_uconst:
		return pop(run) + operation->number;
	case DW_OP_neg:
		return -pop(run);
	case DW_OP_not:
		return ~pop(run);
	default:
		return combine(run, operation->atom);
	}
}

/* Carries out an operation, and says whether it branches. */
static bool execute(struct evaluation *run, const Dwarf_Op *operation)
{
	if (operation->atom == DW_OP_skip || operation->atom == DW_OP_bra)
		return operation->atom == DW_OP_skip || pop(run);
	if (operation->atom == DW_OP_drop) {
		pop(run);
	} else if (operation->atom == DW_OP_swap) {
		uint64_t top = pop(run), below = pop(run);
		push(run, top);
		push(run, below);
	} else if (operation->atom != DW_OP_nop && operation->atom != DW_OP_stack_value) {
		push(run, compute(run, operation));
	}
	return false;
}

bool expression_evaluate(const Dwarf_Op *operations, size_t count, struct frame_state *state,
			 uint64_t frame_addr, uint64_t *ret)
{
	struct evaluation run = { state, .frame_addr = frame_addr };
	for (size_t next = 0, steps = 0; next < count && !run.failed; steps++) {
		const Dwarf_Op *operation = &operations[next++];
		run.failed = steps == MAX_STEPS;
		if (!execute(&run, operation))
			continue;
		/* A branch is three bytes long, and counts from its end. */
		uint64_t target = operation->offset + 3 + (int16_t)operation->number;
		for (next = 0; next < count && operations[next].offset != target;)
			next++;
	}
	*ret = pop(&run);
	return !run.failed;
}
