#include "common/binary/unwind/unwinder.h"

#include "common/base/cursor.h"
#include "common/binary/unwind/chain.h"
#include "common/binary/unwind/rule_cache.h"

/* What some coroutine libraries give the first function for a return address, in place of 0. */
#define DEAD_RETURN_ADDR 0xdeaddeaddeaddead
#define PREFETCH_DISTANCE (2 * KIB)

struct unwinder {
	struct rule_cache cache;
	struct rule generated_rule;
	struct unwind_frame frames[UNWIND_MAX_FRAMES];
};

struct error *unwinder_create(struct unwinder **ret)
{
	TRY_ALLOC(*ret = calloc(1, sizeof(**ret)));
	return NULL;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	free(unwinder);
}

static const struct machine *machine_of(enum arch arch)
{
	const struct machine *machines[] = { &machine_x86_64, &machine_arm64, &machine_x86_32 };
	for (size_t i = 0; i < ARRAY_SIZE(machines); i++) {
		if (machines[i]->arch == arch)
			return machines[i];
	}
	return NULL;
}

/* All the general registers: prologues and assembly code keep the frame address in any of them. */
uint64_t unwind_register_mask(enum arch arch)
{
	const struct machine *machine = machine_of(arch);
	uint64_t mask = 0;
	for (size_t i = 0; machine && i < machine->perf_count; i++)
		mask |= machine->from_perf[i] == MACHINE_UNUSED ? 0 : BIT(i);
	return mask;
}

static bool load_registers(const struct unwind_input *input, struct frame_state *state)
{
	const struct machine *machine = state->machine;
	struct cursor values = cursor_of(input->registers);
	for (size_t i = 0; i < machine->perf_count; i++) {
		if (!(input->register_mask & BIT(i)))
			continue;
		uint64_t value = cursor_u64(&values);
		if (!values.failed && machine->from_perf[i] != MACHINE_UNUSED)
			frame_set(state, machine->from_perf[i],
				  machine->word_size == 4 ? (uint32_t)value : value);
	}
	/* No register between the general ones and this can be sampled. */
	if (machine->arch == ARCH_ARM64 && input->register_mask & BIT(ARM64_VG))
		state->vector_granules = cursor_u64(&values);
	state->stack = input->stack;
	state->stack_addr = state->registers[machine->stack_pointer];
	return frame_knows(state, machine->program_counter) &&
	       frame_knows(state, machine->stack_pointer);
}

static const struct rule *find_rule(struct unwinder *unwinder, const struct walk *walk)
{
	static const struct rule frame_pointer = { .kind = RULE_FRAME_POINTER };
	struct cfi *cfi = walk->code.cfi;
	if (!cfi) {
		const struct unwind_input *input = walk->input;
		uint64_t runtime_addr = walk->code.runtime_addr;
		bool is_told = input->find_generated_rule &&
			       input->find_generated_rule(input->context, walk->state.machine,
							  runtime_addr, &unwinder->generated_rule);
		return is_told ? &unwinder->generated_rule : &frame_pointer;
	}

	uint64_t key = hash_word(cfi->serial + (walk->code.file_offset << 1 | walk->interrupted));
	const struct rule *known = rule_cache_find(&unwinder->cache, key);
	if (known)
		return known;
	struct rule rule = { 0 };
	cfi_find_rule(cfi, walk->state.machine, walk->code.file_offset, walk->interrupted, &rule);
	return rule_cache_add(&unwinder->cache, key, &rule);
}

static bool find_frame_address(const struct walk *walk, const struct rule *rule, uint64_t *ret)
{
	const struct frame_state *state = &walk->state;
	const struct machine *machine = state->machine;
	uint8_t base = rule->base_register;
	int64_t offset = rule->frame_offset;
	/* The frame pointer points at the slot where it was saved, which places the frame too. */
	if (walk->stack_pointer_is_lower_bound && base == machine->stack_pointer &&
	    rule->slots[1]) {
		base = machine->frame_pointer;
		offset = -rule->slots[1];
	}
	*ret = state->registers[base] + offset;
	return frame_knows(state, base);
}

static bool step_by_offsets(struct walk *walk, const struct rule *rule)
{
	struct frame_state *state = &walk->state;
	const struct machine *machine = state->machine;
	uint64_t frame_addr, known = 0;
	if (!find_frame_address(walk, rule, &frame_addr))
		return false;

	uint64_t stack_top = state->registers[machine->stack_pointer];
	for (size_t i = 0; i < machine->saved_count; i++) {
		uint8_t number = machine->saved[i];
		uint64_t slot = frame_addr + rule->slots[i];
		/* Compilers do not note that an epilogue has popped a register. */
		if (!rule->slots[i] || (i && slot < stack_top))
			known |= state->known & BIT(number);
		else if (frame_read(state, slot, &state->registers[number]))
			known |= BIT(number);
	}
	uint8_t return_column = machine->saved[0];
	if (!(known & BIT(return_column)) || !(rule->slots[0] || machine->has_link_register))
		return false;
	state->known = known & ~BIT(return_column);
	frame_set(state, machine->program_counter, state->registers[return_column]);
	frame_set(state, machine->stack_pointer, frame_addr);
	walk->stack_pointer_is_lower_bound = false;
	return true;
}

static bool step_out_of_signal(struct frame_state *state)
{
	const struct machine *machine = state->machine;
	uint64_t slot = state->registers[machine->stack_pointer] + machine->signal_registers_offset;
	for (size_t i = 0; i < machine->signal_register_count; i++, slot += machine->word_size) {
		uint64_t value;
		if (!frame_read(state, slot, &value))
			return false;
		frame_set(state, machine->signal_registers[i], value);
	}
	return true;
}

/* OpenSSL keeps the frame address below the stack pointer, where no snapshot reaches. */
static bool step_by_expressions(struct walk *walk, const struct rule *rule)
{
	struct frame_state *state = &walk->state;
	uint64_t slot;
	if (cfi_evaluate(walk->code.cfi, walk->code.file_offset, 0, state))
		return true;
	walk->step_is_certain = false;
	return !state->ran_out && !rule->signal_frame && !state->machine->has_link_register &&
	       guess_return_slot(walk, UINT64_MAX, &slot) &&
	       cfi_evaluate(walk->code.cfi, walk->code.file_offset,
			    slot + state->machine->word_size, state);
}

static bool step_by_inference(struct walk *walk, const struct rule *rule)
{
	struct walk caller = *walk;
	if (step_by_offsets(&caller, rule) &&
	    guess_is_return_address(walk,
				    caller.state.registers[walk->state.machine->program_counter])) {
		*walk = caller;
		return true;
	}
	walk->state.ran_out = caller.state.ran_out;
	walk->state.wanted_addr = caller.state.wanted_addr;
	return !caller.state.ran_out && guess_without_rule(walk);
}

static bool step(struct walk *walk, const struct rule *rule)
{
	switch (rule->kind) {
	case RULE_OFFSETS:
		return step_by_offsets(walk, rule);
	case RULE_EXPRESSIONS:
		return step_by_expressions(walk, rule);
	case RULE_SIGNAL_RETURN:
		return step_out_of_signal(&walk->state);
	case RULE_FRAME_POINTER:
		return guess_past_trampoline(walk) || guess_by_frame_pointer(walk);
	case RULE_INFERRED:
		return step_by_inference(walk, rule);
	case RULE_STUB:
		return guess_past_stub(walk);
	default:
		return guess_without_rule(walk);
	}
}

/* Moves to the caller, which must be code, and further up the stack. */
static bool advance(struct walk *walk, const struct rule *rule)
{
	struct frame_state *state = &walk->state;
	uint64_t *stack_pointer = &state->registers[state->machine->stack_pointer];
	/* Only a function that has made no call can be without a frame. */
	uint64_t lowest = *stack_pointer + !walk->interrupted;
	state->ran_out = false;
	walk->step_is_certain = rule->kind != RULE_FRAME_POINTER && rule->kind != RULE_INFERRED &&
				rule->kind != RULE_UNKNOWN;
	if (!step(walk, rule))
		return false;
	walk->interrupted = rule->signal_frame;
	walk->callee = walk->code;
	return (rule->signal_frame || *stack_pointer >= lowest) &&
	       walk_locate(walk, walk->interrupted,
			   &state->registers[state->machine->program_counter], &walk->code);
}

static bool lacks_frame_pointer(const struct walk *walk, const struct rule *rule)
{
	uint8_t frame_pointer = walk->state.machine->frame_pointer;
	return rule->kind == RULE_OFFSETS && rule->base_register == frame_pointer &&
	       !frame_knows(&walk->state, frame_pointer);
}

/*
 * Another CPU wrote the snapshot, long ago, and each frame must be read before the next can be
 * found. Fetching ahead overlaps those waits for memory. Returns how far it has fetched.
 */
static size_t prefetch_stack(const struct frame_state *state, size_t fetched)
{
	uint64_t position = state->registers[state->machine->stack_pointer] - state->stack_addr;
	size_t end = MIN(position + PREFETCH_DISTANCE, state->stack.size);
	for (fetched = MAX(fetched, position); fetched < end; fetched += CACHE_LINE_SIZE)
		__builtin_prefetch(state->stack.data + fetched);
	return fetched;
}

/* A walk, and the stack that it has given so far. */
struct trail {
	struct unwinder *unwinder;
	struct walk walk;
	size_t count, limit;
	/* Some caller may be missing. */
	bool guessed;
	/* The frame pointer at the sample. */
	uint64_t first_record;
	uint64_t wanted_addr;
};

static void add_frame(struct trail *trail, uint64_t runtime_addr, bool interrupted,
		      uint64_t stack_pointer)
{
	trail->unwinder->frames[trail->count++] =
		(struct unwind_frame){ runtime_addr, interrupted, stack_pointer };
}

static enum unwind_end reached_root(const struct trail *trail)
{
	return trail->guessed ? UNWIND_GUESSED : UNWIND_COMPLETE;
}

/* Goes on from a frame whose caller lies beyond the snapshot. */
static enum unwind_end follow_chain(struct trail *trail, const struct rule *rule)
{
	struct walk *walk = &trail->walk;
	const struct machine *machine = walk->state.machine;
	size_t next, length = walk->input->chain.size / sizeof(uint64_t);
	if (!chain_has_link(machine, rule) || !chain_find_caller(walk, trail->first_record, &next))
		return UNWIND_SNAPSHOT_TOO_SMALL;
	walk->interrupted = false;
	for (; next < length && trail->count < trail->limit && chain_has_link(machine, rule);
	     next++) {
		uint64_t return_addr = span_u64_at(walk->input->chain, next);
		struct unwind_code callee = walk->code;
		/*
		 * Until Go 1.21, the functions that change stacks had no frame record of their own.
		 */
		trail->guessed |= rule->kind != RULE_OFFSETS && !rule->keeps_frame_pointer;
		if (!walk_locate(walk, false, &return_addr, &walk->code))
			break;
		rule = find_rule(trail->unwinder, walk);
		add_frame(trail, return_addr, rule->signal_frame || rule->follows_no_call, 0);
		bool is_last = next + 1 == length || !chain_has_link(machine, rule);
		if (rule->kind == RULE_OUTERMOST || (rule->follows_no_call && !trail->guessed) ||
		    (is_last && chain_reaches_start(&callee, &walk->code)))
			return reached_root(trail);
	}
	return UNWIND_SNAPSHOT_TOO_SMALL;
}

/* Some coroutine libraries start a function with no return address at all. */
static bool has_no_caller(const struct walk *walk, const struct rule *rule)
{
	uint64_t return_addr = walk->state.registers[walk->state.machine->program_counter];
	return rule->kind == RULE_OFFSETS && (return_addr == 0 || return_addr == DEAD_RETURN_ADDR);
}

static enum unwind_end follow_rules(struct trail *trail)
{
	struct walk *walk = &trail->walk;
	const struct machine *machine = walk->state.machine;
	/* The frames before a frame pointer had to be worked out, or 0. */
	size_t certain_count = 0;
	for (size_t fetched = 0; trail->count < trail->limit;) {
		fetched = prefetch_stack(&walk->state, fetched);
		const struct rule *rule = find_rule(trail->unwinder, walk);
		/* makecontext() and its like make a coroutine return to the start of a function. */
		bool is_planted = rule->follows_no_call && walk->step_is_certain;
		/* A signal handler returns to the very start of its trampoline, behind no call. */
		add_frame(trail, walk->state.registers[machine->program_counter],
			  walk->interrupted || rule->signal_frame || is_planted,
			  walk->state.registers[machine->stack_pointer]);
		if (rule->kind == RULE_OUTERMOST || is_planted)
			return reached_root(trail);
		if (rule->kind == RULE_OTHER_STACK) {
			enum unwind_end end = follow_chain(trail, rule);
			return end == UNWIND_SNAPSHOT_TOO_SMALL ? UNWIND_NO_INFORMATION : end;
		}
		if (walk->code.cfi && lacks_frame_pointer(walk, rule) &&
		    guess_frame_pointer(walk, rule))
			certain_count = certain_count ?: trail->count;
		uint64_t record = walk->state.registers[machine->frame_pointer];
		uint64_t known = walk->state.known;
		if (advance(walk, rule)) {
			trail->guessed |= !walk->step_is_certain;
		} else if (walk->state.ran_out) {
			walk->state.registers[machine->frame_pointer] = record;
			walk->state.known = known;
			trail->wanted_addr =
				rule->kind == RULE_OFFSETS || rule->kind == RULE_INFERRED
					? walk->state.wanted_addr
					: 0;
			return follow_chain(trail, rule);
		} else if (has_no_caller(walk, rule) && !trail->guessed && !certain_count) {
			return UNWIND_COMPLETE;
		} else {
			/* A wrong frame pointer leads nowhere, so what followed it is in doubt. */
			trail->count = certain_count ?: trail->count;
			return UNWIND_NO_INFORMATION;
		}
	}
	return UNWIND_TOO_DEEP;
}

void unwinder_walk(struct unwinder *unwinder, const struct unwind_input *input,
		   struct unwind_result *ret)
{
	*ret = (struct unwind_result){ unwinder->frames, .end = UNWIND_NO_INFORMATION };
	const struct machine *machine = machine_of(input->arch);
	struct trail trail = { unwinder,
			       { input, { .machine = machine }, .interrupted = true },
			       .limit = MIN(input->max_frames ?: UNWIND_MAX_FRAMES,
					    UNWIND_MAX_FRAMES) };
	struct frame_state *state = &trail.walk.state;
	if (!machine || !load_registers(input, state))
		return;
	trail.first_record = state->registers[machine->frame_pointer];
	walk_locate(&trail.walk, true, &state->registers[machine->program_counter],
		    &trail.walk.code);
	ret->end = follow_rules(&trail);
	ret->count = trail.count;
	ret->snapshot_start = state->stack_addr;
	ret->snapshot_end = state->stack_addr + input->stack.size;
	ret->wanted_addr = trail.wanted_addr;
}
