#include "common/binary/instructions/routine.h"

#define LARGEST_ROUTINE (4 * MIB)
/* In instructions. A longer loop is not looked for. */
#define LONGEST_LOOP 256
#define LONGEST_UPDATE 6

void routine_deinit(struct routine *routine)
{
	vector_deinit(&routine->steps);
	buffer_deinit(&routine->bytes);
	x86_decoder_destroy(routine->decoder);
	*routine = (struct routine){ 0 };
}

struct error *routine_prepare(struct routine *routine, enum arch arch)
{
	if (arch != ARCH_X86_64 && arch != ARCH_ARM64)
		return error_new("pmrec follows memory accesses in x86-64 and arm64 code only");
	routine->arch = arch;
	return arch == ARCH_X86_64 && !routine->decoder
		       ? x86_decoder_create(arch, &routine->decoder)
		       : NULL;
}

uint32_t routine_find(const struct routine *routine, uint64_t elf_vaddr)
{
	size_t end = vector_upper_bound(&routine->steps, operation.elf_vaddr, elf_vaddr);
	return end && routine->steps.items[end - 1].operation.elf_vaddr == elf_vaddr ? end - 1
										     : NO_STEP;
}

static struct error *decode_steps(struct routine *routine, struct span whole, uint64_t elf_vaddr)
{
	struct routine_step step = { .target = NO_STEP,
				     .first_jump_here = NO_STEP,
				     .loop_end = NO_STEP };
	struct operation *operation = &step.operation;
	for (size_t done = 0; done < whole.size; done += operation->size) {
		struct span code = span_of(whole.data + done, whole.size - done);
		if (routine->arch == ARCH_ARM64
			    ? !arm64_operation_decode(code, elf_vaddr + done, operation)
			    : !x86_operation_decode(routine->decoder, code, elf_vaddr + done,
						    operation))
			break;
		TRY_ALLOC(vector_push(&routine->steps, step));
	}
	return NULL;
}

static void link_steps(struct routine *routine)
{
	struct routine_step *steps = routine->steps.items;
	for (uint32_t i = 0; i < routine->steps.count; i++) {
		const struct operation *operation = &steps[i].operation;
		if (operation->flow == FLOW_JUMP || operation->flow == FLOW_CONDITIONAL)
			steps[i].target = routine_find(routine, operation->target_vaddr);
		if (steps[i].target == NO_STEP)
			continue;
		steps[i].next_jump = steps[steps[i].target].first_jump_here;
		steps[steps[i].target].first_jump_here = i;
	}
	for (uint32_t i = 1; i < routine->steps.count; i++) {
		const struct routine_step *before = &steps[i - 1];
		bool is_padding = i > 1 && before->operation.is_nop && !before->follows_on &&
				  before->first_jump_here == NO_STEP;
		steps[i].follows_on = operation_falls_through(&before->operation) && !is_padding;
	}
}

/* Not every jump back closes a loop: code that was moved out of the way returns with one too. */
static bool is_loop(const struct routine_step *steps, uint32_t start, uint32_t end)
{
	bool reached[LONGEST_LOOP + 1] = { true };
	for (uint32_t i = start; i < end; i++) {
		if (!reached[i - start])
			continue;
		reached[i + 1 - start] |= steps[i + 1].follows_on;
		if (steps[i].target > i && steps[i].target <= end)
			reached[steps[i].target - start] = true;
	}
	return reached[end - start];
}

static void find_loops(struct routine *routine)
{
	struct routine_step *steps = routine->steps.items;
	for (uint32_t end = 0; end < routine->steps.count; end++) {
		uint32_t start = steps[end].target;
		if (start > end || end - start > LONGEST_LOOP || !is_loop(steps, start, end))
			continue;
		for (struct routine_step *step = steps + start; step <= steps + end; step++) {
			/* A loop with two jumps back to its start reaches to the later one. */
			if (end - start < step->loop_end - step->loop_start ||
			    start == step->loop_start) {
				step->loop_start = start;
				step->loop_end = end;
			}
		}
	}
}

struct error *routine_decode(struct routine *routine, enum arch arch, struct span code,
			     uint64_t elf_vaddr)
{
	routine->steps.count = 0;
	TRY(routine_prepare(routine, arch));
	TRY(decode_steps(routine, code, elf_vaddr));
	link_steps(routine);
	find_loops(routine);
	return NULL;
}

struct error *routine_load(struct routine *routine, const struct binary *binary,
			   uint64_t file_offset, uint64_t size)
{
	routine->steps.count = 0;
	if (binary->debug_only)
		return error_new("only the debug file %s was found, which holds no code",
				 binary->path);
	uint64_t elf_vaddr;
	if (!size || size > LARGEST_ROUTINE ||
	    !binary_offset_to_vaddr(binary, file_offset, &elf_vaddr))
		return NULL;
	buffer_clear(&routine->bytes);
	TRY_ALLOC(buffer_extend(&routine->bytes, size));
	TRY(binary_read(binary, file_offset, size, routine->bytes.data));
	return routine_decode(routine, binary->arch, buffer_span(&routine->bytes), elf_vaddr);
}

/* The steps that may have run last before a sample. */
struct predecessors {
	unsigned int count;
	uint32_t last;
	bool any_accesses;
};

static void add_predecessor(const struct routine_step *steps, uint32_t sampled, uint32_t index,
			    struct predecessors *found)
{
	if (index < steps[sampled].loop_start)
		return;
	if (steps[index].operation.flow == FLOW_CONDITIONAL && !step_starts_block(&steps[index]) &&
	    steps[index - 1].operation.fuses_with_jump)
		index--;
	/* After a call, it is the callee's return that ran last. */
	if (steps[index].operation.flow == FLOW_CALL)
		index = NO_STEP;
	found->count++;
	found->last = index;
	found->any_accesses |=
		index != NO_STEP && operation_accesses_memory(&steps[index].operation);
}

uint32_t routine_charged_access(const struct routine *routine, uint32_t sampled)
{
	const struct routine_step *steps = routine->steps.items, *step = &steps[sampled];
	if (step->operation.repeats)
		return sampled;
	struct predecessors found = { .last = NO_STEP };
	if (step->follows_on)
		add_predecessor(steps, sampled, sampled - 1, &found);
	for (uint32_t jump = step->first_jump_here; jump != NO_STEP; jump = steps[jump].next_jump)
		add_predecessor(steps, sampled, jump, &found);
	if (found.any_accesses)
		return found.count == 1 ? found.last : UNDECIDED_STEP;
	if (found.last != NO_STEP && steps[found.last].operation.is_slow)
		return NO_STEP;
	return operation_accesses_memory(&step->operation) ? sampled : NO_STEP;
}

bool routine_load_is_stored_back(const struct routine *routine, uint32_t load)
{
	const struct routine_step *steps = routine->steps.items;
	const struct address_form *address = &steps[load].operation.access.address;
	uint32_t used = register_bit(address->base) | register_bit(address->index);
	for (size_t i = load + 1; i < MIN(routine->steps.count, load + LONGEST_UPDATE); i++) {
		const struct operation *before = &steps[i - 1].operation;
		const struct memory_access *access = &steps[i].operation.access;
		if (before->flow != FLOW_NEXT || before->written & used)
			return false;
		if (access->writes && access->has_address &&
		    memcmp(&access->address, address, sizeof(*address)) == 0)
			return true;
	}
	return false;
}
