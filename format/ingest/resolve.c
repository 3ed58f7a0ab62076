#include "format/ingest/resolve.h"

#include <sys/mman.h>

#include "format/ingest/jit.h"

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
	if (address.mode == ADDRESS_USER || address.mode == ADDRESS_EITHER)
		mapping = address_space_find(&resolver->context->space, lookup_addr);
	if (mapping) {
		if (address.flags & FRAME_DATA)
			mapping = owner_of_data(resolver, mapping, lookup_addr);
		module = mapping->module;
		frame.slot = mapping->row.slot;
		frame.offset = mapping_offset(mapping, address.runtime_addr);
		frame.flags |= mapping->guessed ? FRAME_GUESSED : 0;
		if (module->jit && !(address.flags & FRAME_DATA))
			TRY(place_in_jit(resolver, &module, &frame));
	} else if (address.mode == ADDRESS_KERNEL || address.mode == ADDRESS_EITHER) {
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
	struct module *module;
	struct trace_frame frame;
	TRY(resolve_place(resolver, address, &module, &frame));
	return dictionary_frame(resolver->dictionary, module, frame, ret);
}

struct error *resolve_stack(const struct resolver *resolver, const struct callers *callers,
			    uint32_t *ret)
{
	*ret = 0;
	for (size_t i = callers->addresses.count; i--;) {
		uint32_t frame;
		TRY(resolve_frame(resolver, callers->addresses.items[i], &frame));
		TRY(dictionary_stack(resolver->dictionary, *ret, frame, ret));
	}
	return NULL;
}
