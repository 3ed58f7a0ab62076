#include "format/ingest/resolve.h"

#include <sys/mman.h>

#include "format/ingest/jit.h"

/* How many levels ahead of a look-up the dictionary is fetched. */
#define PREFETCHED_LEVELS 6

/* A binary's zero-filled data is the anonymous memory right behind its last mapping. */
static const struct mapping *owner_of_data(const struct resolver *resolver,
					   const struct mapping *mapping, uint64_t runtime_addr)
{
	if (mapping->module->row.kind != MODULE_ANONYMOUS)
		return mapping;
	const struct mapping *before =
		address_space_find(&resolver->context->space, mapping->row.start - 1);
	if (!before || !(before->row.protection & PROT_WRITE))
		return mapping;
	module_open(resolver->modules, before->module);
	const struct binary *binary = before->module->binary;
	uint64_t elf_vaddr;
	bool owned = binary && binary_offset_to_vaddr(binary, mapping_offset(before, runtime_addr),
						      &elf_vaddr);
	return owned ? before : mapping;
}

/*
 * Most recordings know only where code is mapped. That places a binary's variables too, since they
 * follow its code at a distance that its file gives. Returns their module, or NULL.
 */
static struct module *place_variable(const struct resolver *resolver, struct trace_frame *frame)
{
	const struct mapping *code = address_space_below(&resolver->context->space, frame->offset);
	if (!code || code->module->row.kind != MODULE_FILE || !(code->row.protection & PROT_EXEC))
		return NULL;
	module_open(resolver->modules, code->module);
	const struct binary *binary = code->module->binary;
	/* A mapping starts at a page, which may begin with the end of another segment. */
	for (size_t i = 0; binary && i < binary->segments.count; i++) {
		const struct segment *segment = &binary->segments.items[i];
		if (!segment->executable ||
		    code->row.offset >= segment->file_offset + segment->file_size)
			continue;
		uint64_t elf_vaddr = mapping_offset(code, frame->offset) - segment->file_offset +
				     segment->elf_vaddr;
		if (!binary_vaddr_to_offset(binary, elf_vaddr, &frame->offset))
			break;
		frame->slot = code->row.slot;
		return code->module;
	}
	return NULL;
}

/* For a frame whose offset is still its runtime address. */
static void place_in_mapping(const struct mapping *mapping, struct trace_frame *frame)
{
	frame->slot = mapping->row.slot;
	frame->offset = mapping_offset(mapping, frame->offset);
	frame->flags |= mapping->guessed ? FRAME_GUESSED : 0;
}

/* Code in memory that a process got from its parent may have been compiled by either. */
static struct error *place_in_jit(const struct resolver *resolver, struct module **module,
				  struct trace_frame *frame)
{
	struct module *own = resolver->context->jit_module;
	bool is_ancestors;
	uint64_t monotonic_ns = resolver->time_ns - resolver->modules->options->clock_offset_ns;
	TRY(jit_place_frame(own->jit, (*module)->jit, monotonic_ns, frame, &is_ancestors));
	*module = is_ancestors ? *module : own;
	return NULL;
}

struct error *resolve_place(const struct resolver *resolver, struct address address,
			    struct module **ret_module, struct trace_frame *ret)
{
	struct trace_frame frame = { .flags = address.flags, .offset = address.runtime_addr };
	uint64_t lookup_addr = frame_lookup_offset(&frame);
	const struct mapping *mapping = NULL;
	struct module *module = NULL;
	if (address_may_be_users(&address))
		mapping = address_space_find(&resolver->context->space, lookup_addr);
	if (mapping) {
		if (address.flags & FRAME_DATA)
			mapping = owner_of_data(resolver, mapping, lookup_addr);
		module = mapping->module;
		place_in_mapping(mapping, &frame);
		if (module->jit && !(address.flags & FRAME_DATA))
			TRY(place_in_jit(resolver, &module, &frame));
	} else if (address_may_be_kernels(&address)) {
		TRY(kernel_space_find(resolver->kernel, lookup_addr, &module));
	}
	if (!module && address.flags & FRAME_DATA)
		module = place_variable(resolver, &frame);
	*ret_module = module;
	*ret = frame;
	return NULL;
}

struct error *resolve_frame(const struct resolver *resolver, struct address address, uint32_t *ret)
{
	if (address.mode == ADDRESS_MANAGED)
		return dictionary_managed_frame(resolver->dictionary, address.runtime_addr >> 32,
						(uint32_t)address.runtime_addr, ret);
	struct module *module;
	struct trace_frame frame;
	TRY(resolve_place(resolver, address, &module, &frame));
	return dictionary_frame(resolver->dictionary, module, frame, ret);
}

/* Gives false for JIT code. */
static bool fingerprint_address(struct mapping_finder *finder, const struct kernel_space *kernel,
				const struct address *address, struct fingerprint *ret)
{
	struct trace_frame frame = { .flags = address->flags, .offset = address->runtime_addr };
	uint64_t lookup_addr = frame_lookup_offset(&frame);
	const struct mapping *mapping =
		address_may_be_users(address) ? mapping_finder_find(finder, lookup_addr) : NULL;
	if (mapping)
		place_in_mapping(mapping, &frame);
	else if (address_may_be_kernels(address))
		mapping = address_space_find(&kernel->space, lookup_addr);
	/*
	 * Without a mapping the address and its mode say which frame it is, though only
	 * resolve_frame() can tell its module. The mode then takes the place of the module's
	 * serial.
	 */
	*ret = fingerprint_of_frame(
		mapping ? mapping->module->row.serial : UINT64_MAX - address->mode, &frame);
	return !mapping || !mapping->module->jit;
}

struct error *resolve_fingerprints(struct callers *callers, struct mapping_finder *finder,
				   const struct kernel_space *kernel)
{
	size_t depth = callers->addresses.count, count = 0;
	TRY_ALLOC(vector_reserve(&callers->levels, depth));
	for (struct level level = { 0 }; count < depth; count++) {
		const struct address *address = &callers->addresses.items[depth - 1 - count];
		if (!fingerprint_address(finder, kernel, address, &level.frame))
			break;
		level.stack = fingerprint_of_stack(level.stack, level.frame);
		callers->levels.items[count] = level;
	}
	callers->levels.count = count;
	return NULL;
}

void resolve_prefetch_leaf(const struct callers *callers)
{
	size_t count = callers->levels.count, fetched = (size_t)2 * PREFETCHED_LEVELS;
	for (size_t i = count - MIN(count, fetched); i < count; i++)
		prefetch(&callers->levels.items[i]);
	prefetch(callers->addresses.items);
}

void resolve_prefetch_ids(const struct dictionary *dictionary, const struct callers *callers)
{
	size_t count = callers->levels.count;
	for (size_t i = count - MIN(count, PREFETCHED_LEVELS); i < count; i++)
		map_prefetch(&dictionary->stacks, callers->levels.items[i].stack.low);
	if (count)
		map_prefetch(&dictionary->frames, callers->levels.items[count - 1].frame.low);
}

/* Finds the longest part of a stack that has an id, and returns how many frames that has. */
static size_t find_known_part(const struct dictionary *dictionary, const struct callers *callers,
			      uint32_t *ret)
{
	const struct level *levels = callers->levels.items;
	size_t count = callers->levels.count;
	*ret = 0;
	for (; count && !(*ret = fingerprint_find(&dictionary->stacks, levels[count - 1].stack));
	     count--) {
		map_prefetch(&dictionary->frames, levels[count - 1].frame.low);
		if (count > PREFETCHED_LEVELS)
			map_prefetch(&dictionary->stacks,
				     levels[count - 1 - PREFETCHED_LEVELS].stack.low);
	}
	return count;
}

struct error *resolve_stack(const struct resolver *resolver, const struct callers *callers,
			    uint32_t *ret)
{
	struct dictionary *dictionary = resolver->dictionary;
	const struct address *addresses = callers->addresses.items;
	size_t depth = callers->addresses.count, done = find_known_part(dictionary, callers, ret);
	for (; done < callers->levels.count; done++) {
		const struct level *level = &callers->levels.items[done];
		struct trace_stack stack = { *ret,
					     fingerprint_find(&dictionary->frames, level->frame) };
		if (!stack.frame)
			TRY(resolve_frame(resolver, addresses[depth - 1 - done], &stack.frame));
		TRY(dictionary_add_stack(dictionary, level->stack, stack, ret));
	}
	/* Beyond the fingerprints, a stack is known by the ids of its two parts. */
	for (; done < depth; done++) {
		struct trace_stack stack = { .caller = *ret };
		TRY(resolve_frame(resolver, addresses[depth - 1 - done], &stack.frame));
		struct fingerprint key = { .low = map_pair(stack.caller, stack.frame) };
		*ret = fingerprint_find(&dictionary->stacks, key);
		if (!*ret)
			TRY(dictionary_add_stack(dictionary, key, stack, ret));
	}
	return NULL;
}
