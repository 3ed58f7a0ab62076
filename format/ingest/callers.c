#include "format/ingest/callers.h"

#include "format/ingest/jit.h"
#include "format/ingest/stack_pages.h"

static enum address_mode mode_of_sample(const struct sample *sample)
{
	switch (sample->row.flags & PERF_RECORD_MISC_CPUMODE_MASK) {
	case PERF_RECORD_MISC_USER:
		return ADDRESS_USER;
	case PERF_RECORD_MISC_KERNEL:
		return ADDRESS_KERNEL;
	case PERF_RECORD_MISC_CPUMODE_UNKNOWN:
		return ADDRESS_EITHER;
	default:
		return ADDRESS_FOREIGN;
	}
}

static enum address_mode mode_of_context(uint64_t context)
{
	if (context == (uint64_t)PERF_CONTEXT_USER)
		return ADDRESS_USER;
	return context == (uint64_t)PERF_CONTEXT_KERNEL ? ADDRESS_KERNEL : ADDRESS_FOREIGN;
}

static struct error *add_address(struct callers *callers, uint64_t runtime_addr,
				 enum address_mode mode, bool interrupted)
{
	struct address address = { runtime_addr, mode, .flags = interrupted ? 0 : FRAME_RETURN };
	TRY_ALLOC(vector_push(&callers->addresses, address));
	return NULL;
}

/*
 * The first address of each part is where the code was stopped. In the sample's own part that
 * is the sampled address again, or with a precise event one a little after it.
 */
static struct error *add_first_address(struct callers *callers, uint64_t runtime_addr,
				       enum address_mode mode)
{
	const struct address *sampled = callers->addresses.items;
	if (callers->addresses.count == 1 &&
	    (sampled->mode == mode || sampled->runtime_addr == runtime_addr)) {
		if (sampled->runtime_addr != runtime_addr)
			callers->interrupted_addr = runtime_addr;
		return NULL;
	}
	return add_address(callers, runtime_addr, mode, true);
}

static bool locate_code(void *context, uint64_t runtime_addr, struct unwind_code *ret)
{
	const struct callers_source *source = context;
	const struct mapping *mapping = mapping_finder_find(source->finder, runtime_addr);
	if (!mapping)
		return false;
	module_open(source->modules, mapping->module);
	*ret = (struct unwind_code){ mapping->module->cfi,
				     .file_offset = mapping_offset(mapping, runtime_addr) };
	return true;
}

/* arm64's frame pointer skips the caller of a function that has not saved its link register. */
static struct error *add_leaf_caller(const struct callers_source *source, size_t leaf_index,
				     struct callers *callers)
{
	const struct sample *sample = source->sample;
	if (!sample->link_register || source->modules->options->arch != ARCH_ARM64)
		return NULL;
	/* Without a stack, the step succeeds only where the unwind rule reads no memory. */
	const uint64_t registers[] = { sample->link_register, 0,
				       span_u64_at(sample->chain, leaf_index) };
	const struct unwind_input input = {
		.arch = ARCH_ARM64,
		.register_mask = BIT(ARM64_LINK_REGISTER) | BIT(ARM64_STACK_POINTER) |
				 BIT(ARM64_PROGRAM_COUNTER),
		.registers = span_of(registers, sizeof(registers)),
		.locate = locate_code,
		.context = (void *)source,
		.max_frames = 2,
	};
	struct unwind_result result;
	unwinder_walk(source->unwinder, &input, &result);
	uint64_t caller = result.count == 2 ? result.frames[1].runtime_addr : 0;
	/* An exported chain has it already. */
	bool is_next = leaf_index + 1 < sample->chain.size / sizeof(uint64_t) &&
		       span_u64_at(sample->chain, leaf_index + 1) == caller;
	return caller && !is_next ? add_address(callers, caller, ADDRESS_USER, false) : NULL;
}

static struct error *add_chain(const struct callers_source *source, bool with_user,
			       struct callers *callers)
{
	struct span chain = source->sample->chain;
	enum address_mode mode = mode_of_sample(source->sample);
	bool first = true;
	size_t depth = 0;
	for (size_t i = 0; i < chain.size / sizeof(uint64_t); i++) {
		uint64_t entry = span_u64_at(chain, i);
		if (entry == ABI_CONTEXT_USER_DEFERRED) {
			callers->end = STACK_MISSING;
			return NULL;
		}
		if (entry >= (uint64_t)PERF_CONTEXT_MAX) {
			mode = mode_of_context(entry);
			first = true;
			continue;
		}
		if (mode == ADDRESS_USER && !with_user)
			break;
		TRY(first ? add_first_address(callers, entry, mode)
			  : add_address(callers, entry, mode, false));
		if (first && mode == ADDRESS_USER)
			TRY(add_leaf_caller(source, i, callers));
		first = false;
		depth++;
		if (mode == ADDRESS_USER)
			callers->end = STACK_UNCHECKED;
	}
	if (depth && depth == source->sample->chain_limit)
		callers->end = STACK_CUT_DEPTH;
	return NULL;
}

static bool find_generated_rule(void *context, const struct machine *machine, uint64_t runtime_addr,
				struct rule *ret)
{
	const struct callers_source *source = context;
	const struct mapping *mapping = mapping_finder_find(source->finder, runtime_addr);
	uint64_t monotonic_ns =
		source->sample->row.time_ns - source->modules->options->clock_offset_ns;
	return mapping && mapping->module->jit &&
	       jit_find_rule(mapping->module->jit, machine, runtime_addr, monotonic_ns, ret);
}

static enum arch arch_of_thread(enum arch machine, bool is_32_bit)
{
	if (is_32_bit && machine == ARCH_X86_64)
		return ARCH_X86_32;
	return is_32_bit && machine == ARCH_ARM64 ? ARCH_ARM32 : machine;
}

/* The part of a chain behind its PERF_CONTEXT_USER marker. */
static struct span user_part(struct span chain)
{
	for (size_t start = sizeof(uint64_t), i = 0; start <= chain.size;
	     start += sizeof(uint64_t)) {
		if (span_u64_at(chain, i++) == (uint64_t)PERF_CONTEXT_USER)
			return span_of(chain.data + start, chain.size - start);
	}
	return (struct span){ 0 };
}

static struct error *add_unwound(const struct callers_source *source, struct callers *callers)
{
	static const enum stack_end ends[] = {
		[UNWIND_COMPLETE] = STACK_COMPLETE,
		[UNWIND_GUESSED] = STACK_GUESSED,
		[UNWIND_SNAPSHOT_TOO_SMALL] = STACK_CUT_SNAPSHOT,
		[UNWIND_NO_INFORMATION] = STACK_CUT_NO_RULE,
		[UNWIND_TOO_DEEP] = STACK_CUT_DEPTH,
	};
	const struct stack_snapshot *snapshot = &source->sample->snapshot;
	struct unwind_input input = {
		.arch = arch_of_thread(source->modules->options->arch, snapshot->is_32_bit),
		.register_mask = snapshot->register_mask,
		.registers = snapshot->registers,
		.stack = snapshot->bytes,
		.chain = user_part(source->sample->chain),
		.locate = locate_code,
		.find_generated_rule = find_generated_rule,
		.context = (void *)source,
	};
	struct unwind_result result;
	unwinder_walk(source->unwinder, &input, &result);
	/* Within execve, the registers are still those of a program that is no longer mapped. */
	if (result.count && mode_of_sample(source->sample) == ADDRESS_KERNEL &&
	    !address_space_find(source->space, result.frames[0].runtime_addr))
		return NULL;
	if (source->modules->options->live && result.end == UNWIND_SNAPSHOT_TOO_SMALL)
		stack_pages_fill(source->sample->pid, &result);
	callers->end = result.count ? ends[result.end] : STACK_CUT_NO_RULE;
	for (size_t i = 0; i < result.count; i++) {
		const struct unwind_frame *frame = &result.frames[i];
		TRY(i ? add_address(callers, frame->runtime_addr, ADDRESS_USER, frame->interrupted)
		      : add_first_address(callers, frame->runtime_addr, ADDRESS_USER));
		vector_last(&callers->addresses)->stack_pointer = frame->stack_pointer;
	}
	return NULL;
}

/* The hardware's call stack: each branch is from a call instruction, to a function's start. */
static struct error *add_recorded_calls(struct span branches, struct callers *callers)
{
	struct cursor cur = cursor_of(branches);
	for (bool first = true; cursor_remaining(&cur); first = false) {
		struct perf_branch_entry branch = CURSOR_READ(&cur, struct perf_branch_entry);
		if (first)
			TRY(add_first_address(callers, branch.to, ADDRESS_USER));
		TRY(add_address(callers, branch.from, ADDRESS_USER, true));
	}
	callers->end = STACK_UNCHECKED;
	return NULL;
}

struct error *callers_collect(const struct callers_source *source, struct callers *ret)
{
	const struct sample *sample = source->sample;
	ret->addresses.count = 0;
	ret->end = STACK_NONE;
	ret->interrupted_addr = 0;
	if (sample->has_ip)
		TRY(add_address(ret, sample->ip, mode_of_sample(sample), true));
	bool unwinds = sample->snapshot.register_mask != 0;
	bool has_calls = sample->branches_are_calls && sample->branches.size;
	TRY(add_chain(source, !unwinds && !has_calls, ret));
	if (unwinds)
		TRY(add_unwound(source, ret));
	else if (has_calls)
		TRY(add_recorded_calls(sample->branches, ret));
	ret->end = sample->end ?: ret->end;
	return NULL;
}

void callers_hide_code(struct callers *callers, const struct sample *sample)
{
	size_t kept = 0;
	vector_for_each(address, &callers->addresses) {
		if (address->mode != ADDRESS_USER ||
		    address->runtime_addr - sample->hidden_code.start >= sample->hidden_code.size)
			callers->addresses.items[kept++] = *address;
	}
	callers->addresses.count = kept;
}
