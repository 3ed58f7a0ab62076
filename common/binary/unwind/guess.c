/*
 * Finds the caller of code without call frame information. A stack is full of stale return
 * addresses, and another coroutine's may lie just beyond it, so a word that is found by searching
 * counts only if the call before it can be shown to lead to this very function.
 */
#include "common/base/text.h"
#include "common/binary/unwind/walk.h"

#define MAX_SCANNED_WORDS 1024
/* The C library's code between a thread's entry and the program's has small frames. */
#define START_UP_FRAME_WORDS 16
/* A stub pushes two words for the dynamic linker, and a retpoline one more. */
#define STUB_FRAME_WORDS 3
/* At a call, the stack pointer is a multiple of this, and so is every frame address. */
#define STACK_ALIGNMENT 16

/* A word of the stack, and the call that it would return from. */
struct candidate_return {
	uint64_t runtime_addr;
	struct unwind_code code;
	/* CALL_UNREADABLE in JIT code. */
	enum call_kind call;
	uint64_t target;
};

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

static struct candidate_return examine(const struct walk *walk, uint64_t word)
{
	struct candidate_return found = { word, .call = CALL_NONE };
	if (walk_locate(walk, false, &found.runtime_addr, &found.code))
		found.call = found.code.cfi
				     ? code_call_before(&found.code.cfi->code, walk->state.machine,
							found.code.file_offset + 1, &found.target)
				     : CALL_UNREADABLE;
	return found;
}

/* False beyond the snapshot, which may well be the end of the stack. */
static bool examine_slot(const struct walk *walk, uint64_t slot, struct candidate_return *ret)
{
	struct frame_state probe = { walk->state.machine, .stack = walk->state.stack,
				     .stack_addr = walk->state.stack_addr };
	uint64_t word;
	if (!frame_read(&probe, slot, &word))
		return false;
	*ret = examine(walk, word);
	return true;
}

static bool follows_call(const struct candidate_return *candidate)
{
	return candidate->call == CALL_DIRECT || candidate->call == CALL_INDIRECT;
}

static bool calls_this_function(const struct walk *walk, const struct candidate_return *candidate)
{
	return candidate->call == CALL_DIRECT &&
	       code_call_reaches(&candidate->code.cfi->code, walk->state.machine, candidate->target,
				 &walk->code.cfi->code, walk->code.file_offset);
}

bool guess_is_return_address(const struct walk *walk, uint64_t word)
{
	struct candidate_return candidate = examine(walk, word);
	return follows_call(&candidate);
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

/*
 * With -X perf, CPython calls its interpreter through a copy of one small function for each Python
 * function. On x86-64 that has one word of frame, which in later releases is the frame pointer.
 */
bool guess_past_trampoline(struct walk *walk)
{
	struct frame_state *state = &walk->state;
	const struct machine *machine = state->machine;
	struct cfi *interpreter = walk->callee.cfi;
	uint64_t slot = stack_pointer(walk) + machine->word_size;
	struct candidate_return candidate;
	if (walk->code.cfi || !interpreter || walk->interrupted || machine->arch != ARCH_X86_64 ||
	    !text_starts_with(code_name_at(&interpreter->code, walk->callee.file_offset),
			      "_PyEval_EvalFrameDefault") ||
	    !examine_slot(walk, slot, &candidate) || candidate.code.cfi != interpreter ||
	    !follows_call(&candidate))
		return false;
	uint64_t *frame_pointer = &state->registers[machine->frame_pointer];
	if (*frame_pointer == stack_pointer(walk))
		frame_read(state, stack_pointer(walk), frame_pointer);
	walk->step_is_certain = true;
	return return_to(walk, candidate.runtime_addr, slot + machine->word_size);
}

bool guess_past_stub(struct walk *walk)
{
	size_t word_size = walk->state.machine->word_size;
	uint64_t slot = stack_pointer(walk);
	struct candidate_return candidate;
	for (int i = 0; i <= STUB_FRAME_WORDS && examine_slot(walk, slot, &candidate); i++) {
		slot += word_size;
		struct cfi *cfi = candidate.code.cfi;
		bool is_of_stub = cfi && code_is_in_plt(&cfi->code, candidate.code.file_offset);
		/* With data mappings recorded, what the linker pushes can pass for JIT code. */
		if ((follows_call(&candidate) && !is_of_stub) ||
		    (candidate.call == CALL_UNREADABLE && i == 0))
			return return_to(walk, candidate.runtime_addr, slot);
	}
	return false;
}

/* For a function that has not moved its return address. Any call will do, as it may be a tail's. */
static bool guess_leaf(struct walk *walk, const struct code_range *range)
{
	const struct machine *machine = walk->state.machine;
	struct candidate_return candidate = { .call = CALL_NONE };
	if (!walk->interrupted)
		return false;
	if (!machine->has_link_register)
		examine_slot(walk, stack_pointer(walk), &candidate);
	else if (frame_knows(&walk->state, machine->saved[0]))
		candidate = examine(walk, walk->state.registers[machine->saved[0]]);
	/* What this code has called itself leaves return addresses behind. */
	bool is_own = candidate.code.cfi == walk->code.cfi &&
		      candidate.code.file_offset - range->start < range->size;
	return follows_call(&candidate) && (!is_own || calls_this_function(walk, &candidate)) &&
	       return_to(walk, candidate.runtime_addr,
			 stack_pointer(walk) +
				 (machine->has_link_register ? 0 : machine->word_size));
}

bool guess_return_slot(const struct walk *walk, uint64_t end_addr, uint64_t *ret)
{
	struct candidate_return candidate;
	*ret = stack_pointer(walk);
	for (int i = 0; i < MAX_SCANNED_WORDS && *ret < end_addr; i++) {
		if (!examine_slot(walk, *ret, &candidate))
			break;
		if (calls_this_function(walk, &candidate))
			return true;
		*ret += walk->state.machine->word_size;
	}
	return false;
}

static bool guess_by_scanning(struct walk *walk, uint64_t end_addr)
{
	uint64_t slot, return_addr;
	return guess_return_slot(walk, end_addr, &slot) &&
	       frame_read(&walk->state, slot, &return_addr) &&
	       return_to(walk, return_addr, slot + walk->state.machine->word_size);
}

/*
 * A thread's entry code makes one call, which never returns. So if its return address is the first
 * on the stack it is not stale, and no frame lies between.
 */
static bool guess_start_up(struct walk *walk)
{
	const struct machine *machine = walk->state.machine;
	struct candidate_return candidate = { .call = CALL_NONE };
	uint64_t slot = stack_pointer(walk);
	for (int i = 0; i < START_UP_FRAME_WORDS && candidate.call == CALL_NONE; i++) {
		if (!examine_slot(walk, slot, &candidate))
			return false;
		slot += machine->word_size;
	}
	if (!follows_call(&candidate))
		return false;
	struct rule rule;
	cfi_find_rule(candidate.code.cfi, machine, candidate.code.file_offset, false, &rule);
	walk->step_is_certain = rule.kind == RULE_OUTERMOST;
	return walk->step_is_certain && return_to(walk, candidate.runtime_addr, slot);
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

bool guess_without_rule(struct walk *walk)
{
	struct code_range range = code_range_at(&walk->code.cfi->code, walk->code.file_offset);
	if (!has_saved_link_register(walk) && guess_leaf(walk, &range))
		return true;
	if (!walk->interrupted && guess_start_up(walk))
		return true;
	struct walk caller = *walk;
	if (!guess_by_frame_pointer(&caller)) {
		walk->state.ran_out = caller.state.ran_out;
		return guess_by_scanning(walk, UINT64_MAX);
	}
	/*
	 * An x86 function that does not begin by setting the frame pointer may have left it its
	 * caller's, or may set it later, as an interpreter's do. The nearer return address tells.
	 */
	const struct machine *machine = walk->state.machine;
	uint64_t record = walk->state.registers[machine->frame_pointer];
	if (!range.is_function || machine->has_link_register || !guess_by_scanning(walk, record))
		*walk = caller;
	return true;
}

bool guess_frame_pointer(struct walk *walk, const struct rule *rule)
{
	const struct machine *machine = walk->state.machine;
	struct code *code = &walk->code.cfi->code;
	struct code_range function = code_range_at(code, walk->code.file_offset);
	if (!function.is_function || !machine->locals_size)
		return false;
	/* The saved registers are at the top of the frame, and the variables lie below them. */
	int lowest_slot = 0;
	for (size_t i = 0; i < machine->saved_count; i++)
		lowest_slot = MIN(lowest_slot, rule->slots[i]);
	uint64_t frame_addr = align_up(
		stack_pointer(walk) + code_locals_size(code, machine, &function) - lowest_slot,
		STACK_ALIGNMENT);
	/*
	 * Where the prologue puts the return address, any call will do. Pushed arguments or
	 * alloca() move it further up, among stale ones, and there only a call of this function
	 * counts.
	 */
	struct candidate_return candidate;
	for (size_t i = 0; i < MAX_SCANNED_WORDS; i++, frame_addr += STACK_ALIGNMENT) {
		if (!examine_slot(walk, frame_addr + rule->slots[0], &candidate))
			return false;
		if (i ? calls_this_function(walk, &candidate) : follows_call(&candidate)) {
			frame_set(&walk->state, machine->frame_pointer,
				  frame_addr - rule->frame_offset);
			return true;
		}
	}
	return false;
}
