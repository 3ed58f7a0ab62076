/*
 * Finds the caller of code without call frame information. A word counts as a return address only
 * if it points into code, and, unless a frame pointer led to it, just behind a call that fits.
 */
#include "common/binary/unwind/walk.h"

#define MAX_SCANNED_WORDS 512
/* Of the stack pointer at a call. */
#define STACK_ALIGNMENT 16

static uint64_t stack_pointer(const struct walk *walk)
{
	return walk->state.registers[walk->state.machine->stack_pointer];
}

static bool return_to(struct walk *walk, uint64_t return_addr, uint64_t caller_stack)
{
	const struct machine *machine = walk->state.machine;
	if (machine->has_link_register)
		walk->state.known &= ~BIT(machine->saved[0]);
	frame_set(&walk->state, machine->program_counter, return_addr);
	frame_set(&walk->state, machine->stack_pointer, caller_stack);
	walk->stack_pointer_is_lower_bound = machine->has_link_register;
	return true;
}

bool guess_by_frame_pointer(struct walk *walk)
{
	struct frame_state *state = &walk->state;
	const struct machine *machine = state->machine;
	uint64_t record = state->registers[machine->frame_pointer], next_record, return_addr;
	struct unwind_code code;
	if (!frame_knows(state, machine->frame_pointer) || record < stack_pointer(walk) ||
	    record % machine->word_size || !frame_read(state, record, &next_record) ||
	    !frame_read(state, record + machine->word_size, &return_addr) ||
	    !walk_locate(walk, false, &return_addr, &code))
		return false;
	state->known = 0;
	frame_set(state, machine->frame_pointer, next_record);
	return return_to(walk, return_addr, record + 2 * machine->word_size);
}

/* With `tail_calls`, a call to some other function will do, since that may have jumped here. */
static bool could_return_to(const struct walk *walk, const struct code_range *range,
			    uint64_t return_addr, bool tail_calls)
{
	struct unwind_code code;
	uint64_t target;
	if (!walk_locate(walk, false, &return_addr, &code) || !code.cfi)
		return false;
	enum call_kind kind =
		cfi_call_before(code.cfi, walk->state.machine, code.file_offset + 1, &target);
	if (kind == CALL_NONE)
		return false;

	bool same_file = code.cfi == walk->code.cfi;
	uint64_t last_entry = range->is_function ? range->start : walk->code.file_offset;
	if (kind == CALL_DIRECT && same_file && target >= range->start && target <= last_entry)
		return true;
	/* What this code has called itself leaves return addresses behind. */
	if (same_file && code.file_offset - range->start < range->size)
		return false;
	return kind == CALL_INDIRECT || tail_calls;
}

/* For a function that has not moved its return address. */
static bool guess_leaf(struct walk *walk, const struct code_range *range)
{
	struct frame_state *state = &walk->state;
	const struct machine *machine = state->machine;
	uint64_t return_addr = state->registers[machine->saved[0]];
	bool known = machine->has_link_register
			     ? frame_knows(state, machine->saved[0])
			     : frame_read(state, stack_pointer(walk), &return_addr);
	return walk->interrupted && known && could_return_to(walk, range, return_addr, true) &&
	       return_to(walk, return_addr,
			 stack_pointer(walk) +
				 (machine->has_link_register ? 0 : machine->word_size));
}

static bool guess_by_scanning(struct walk *walk, const struct code_range *range, uint64_t end_addr)
{
	size_t word_size = walk->state.machine->word_size;
	uint64_t slot = stack_pointer(walk), word;
	/* The end of the snapshot may well be the end of the stack. */
	struct frame_state probe = walk->state;
	for (int i = 0; i < MAX_SCANNED_WORDS && slot < end_addr && frame_read(&probe, slot, &word);
	     i++) {
		slot += word_size;
		if (could_return_to(walk, range, word, false))
			return return_to(walk, word, slot);
	}
	return false;
}

/* The link register keeps its value after it is saved, but the frame pointer has then moved. */
static bool has_saved_link_register(const struct walk *walk)
{
	const struct machine *machine = walk->state.machine;
	if (!machine->has_link_register || !frame_knows(&walk->state, machine->saved[0]))
		return false;
	struct walk caller = *walk;
	uint64_t link = walk->state.registers[machine->saved[0]];
	struct unwind_code code;
	return guess_by_frame_pointer(&caller) && walk_locate(walk, false, &link, &code) &&
	       link == caller.state.registers[machine->program_counter];
}

bool guess_in_range(struct walk *walk, const struct code_range *range)
{
	if (!has_saved_link_register(walk) && guess_leaf(walk, range))
		return true;
	struct walk caller = *walk;
	if (!guess_by_frame_pointer(&caller)) {
		walk->state.ran_out = caller.state.ran_out;
		return guess_by_scanning(walk, range, UINT64_MAX);
	}
	/*
	 * An x86 function that does not begin by setting the frame pointer may have left it its
	 * caller's, or may set it later, as an interpreter's do. The nearer return address tells.
	 */
	const struct machine *machine = walk->state.machine;
	uint64_t record = walk->state.registers[machine->frame_pointer];
	if (!range->is_function || machine->has_link_register ||
	    !guess_by_scanning(walk, range, record))
		*walk = caller;
	return true;
}

/* Whether the return address in `slot` follows a call of just this function. */
static bool is_called_from(const struct walk *walk, const struct code_range *function,
			   uint64_t slot, bool *ret_follows_call)
{
	struct frame_state probe = walk->state;
	struct unwind_code code;
	uint64_t return_addr, target;
	*ret_follows_call = false;
	if (!frame_read(&probe, slot, &return_addr) ||
	    !walk_locate(walk, false, &return_addr, &code) || !code.cfi)
		return false;
	enum call_kind kind =
		cfi_call_before(code.cfi, probe.machine, code.file_offset + 1, &target);
	*ret_follows_call = kind != CALL_NONE;
	return kind == CALL_DIRECT && code.cfi == walk->code.cfi && target == function->start;
}

bool guess_frame_pointer(struct walk *walk, const struct rule *rule)
{
	const struct machine *machine = walk->state.machine;
	struct code_range function;
	uint32_t locals_size;
	if (!cfi_find_locals(walk->code.cfi, machine, walk->code.file_offset, &function,
			     &locals_size))
		return false;
	/* The saved registers are at the top of the frame, and the variables lie below them. */
	int lowest_slot = 0;
	for (size_t i = 0; i < machine->saved_count; i++)
		lowest_slot = MIN(lowest_slot, rule->slots[i]);
	uint64_t expected_addr =
		align_up(stack_pointer(walk) + locals_size - lowest_slot, STACK_ALIGNMENT);
	/*
	 * Where the prologue puts the return address, any call will do. Pushed arguments or
	 * alloca() move it further up, among stale ones, and there only a call of this function
	 * counts.
	 */
	for (size_t i = 0; i < MAX_SCANNED_WORDS; i++) {
		uint64_t frame_addr = expected_addr + i * STACK_ALIGNMENT;
		bool follows_call;
		if (is_called_from(walk, &function, frame_addr + rule->slots[0], &follows_call) ||
		    (i == 0 && follows_call)) {
			frame_set(&walk->state, machine->frame_pointer,
				  frame_addr - rule->frame_offset);
			return true;
		}
	}
	return false;
}
