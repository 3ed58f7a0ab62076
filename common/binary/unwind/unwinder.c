#include "common/binary/unwind/unwinder.h"

#include "common/base/cursor.h"
#include "common/base/map.h"

#define CACHE_SETS 16384
#define CACHE_LINE_SIZE 64
#define PREFETCH_DISTANCE (2 * KIB)

struct cached_rule {
	uint64_t serial;
	/* The file offset, whether the frame was interrupted, and a bit that marks it as used. */
	uint64_t place;
	struct rule rule;
};

struct unwinder {
	/* Two rules for each hash value, the newer first. */
	struct cached_rule cache[CACHE_SETS][2];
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
	state->stack = input->stack;
	state->stack_addr = state->registers[machine->stack_pointer];
	return frame_knows(state, machine->program_counter) &&
	       frame_knows(state, machine->stack_pointer);
}

static const struct rule *find_rule(struct unwinder *unwinder, const struct walk *walk)
{
	static const struct rule frame_pointer = { .kind = RULE_FRAME_POINTER };
	struct cfi *cfi = walk->code.cfi;
	if (!cfi)
		return &frame_pointer;

	uint64_t place = walk->code.file_offset << 2 | walk->interrupted << 1 | 1;
	struct cached_rule *set = unwinder->cache[hash_word(cfi->serial + place) % CACHE_SETS];
	for (size_t way = 0; way < 2; way++) {
		if (set[way].place == place && set[way].serial == cfi->serial)
			return &set[way].rule;
	}
	set[1] = set[0];
	set[0] = (struct cached_rule){ cfi->serial, .place = place };
	cfi_find_rule(cfi, walk->state.machine, walk->code.file_offset, walk->interrupted,
		      &set[0].rule);
	return &set[0].rule;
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

static bool step(struct walk *walk, const struct rule *rule)
{
	switch (rule->kind) {
	case RULE_OFFSETS:
		return step_by_offsets(walk, rule);
	case RULE_EXPRESSIONS:
		return cfi_evaluate(walk->code.cfi, walk->code.file_offset, &walk->state);
	case RULE_SIGNAL_RETURN:
		return step_out_of_signal(&walk->state);
	case RULE_FRAME_POINTER:
		return guess_by_frame_pointer(walk);
	default:
		return guess_in_range(walk, &rule->range);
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
	if (!step(walk, rule))
		return false;
	walk->interrupted = rule->signal_frame;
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

void unwinder_walk(struct unwinder *unwinder, const struct unwind_input *input,
		   struct unwind_result *ret)
{
	*ret = (struct unwind_result){ unwinder->frames, 0, UNWIND_NO_INFORMATION };
	struct walk walk = { input, { .machine = machine_of(input->arch) }, .interrupted = true };
	if (!walk.state.machine || !load_registers(input, &walk.state))
		return;
	uint64_t *program_counter = &walk.state.registers[walk.state.machine->program_counter];
	walk_locate(&walk, true, program_counter, &walk.code);

	size_t limit = MIN(input->max_frames ?: UNWIND_MAX_FRAMES, UNWIND_MAX_FRAMES);
	bool guessed = false;
	/* The frames before a frame pointer had to be worked out, or 0. */
	size_t certain_count = 0;
	size_t fetched = 0;
	while (ret->count < limit) {
		fetched = prefetch_stack(&walk.state, fetched);
		const struct rule *rule = find_rule(unwinder, &walk);
		/* A signal handler returns to the very start of its trampoline, behind no call. */
		unwinder->frames[ret->count++] =
			(struct unwind_frame){ *program_counter,
					       walk.interrupted || rule->signal_frame };
		if (rule->kind == RULE_OUTERMOST) {
			ret->end = guessed ? UNWIND_GUESSED : UNWIND_COMPLETE;
			return;
		}
		guessed |= rule->kind == RULE_FRAME_POINTER || rule->kind == RULE_UNKNOWN;
		if (lacks_frame_pointer(&walk, rule) && guess_frame_pointer(&walk, rule))
			certain_count = certain_count ?: ret->count;
		if (!advance(&walk, rule)) {
			/* A wrong frame pointer leads nowhere, so what followed it is in doubt. */
			if (certain_count && !walk.state.ran_out)
				ret->count = certain_count;
			ret->end = walk.state.ran_out ? UNWIND_SNAPSHOT_TOO_SMALL
						      : UNWIND_NO_INFORMATION;
			return;
		}
	}
	ret->end = UNWIND_TOO_DEEP;
}
