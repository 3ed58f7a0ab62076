#include <sys/mman.h>

#include "format/ingest/state.h"

/* A binary's zero-filled data is the anonymous memory right behind its last mapping. */
static const struct mapping *owner_of_data(struct ingest *ingest, const struct address_space *space,
					   const struct mapping *mapping, uint64_t runtime_addr)
{
	if (mapping->module->row.kind != MODULE_ANONYMOUS)
		return mapping;
	const struct mapping *before = address_space_find(space, mapping->row.start - 1);
	if (!before || !(before->row.protection & PROT_WRITE))
		return mapping;
	module_open(&ingest->modules, before->module);
	const struct binary *binary = before->module->binary;
	uint64_t elf_vaddr;
	bool owned = binary && binary_offset_to_vaddr(binary, mapping_offset(before, runtime_addr),
						      &elf_vaddr);
	return owned ? before : mapping;
}

struct error *resolve_frame(struct ingest *ingest, struct process *process, struct address address,
			    uint32_t *ret)
{
	struct trace_frame frame = { .flags = address.flags, .offset = address.runtime_addr };
	uint64_t lookup_addr = frame_lookup_offset(&frame);
	const struct mapping *mapping = NULL;
	struct module *module = NULL;
	if (address.mode == ADDRESS_USER || address.mode == ADDRESS_EITHER)
		mapping = address_space_find(&process->space, lookup_addr);
	if (mapping) {
		if (address.flags & FRAME_DATA)
			mapping = owner_of_data(ingest, &process->space, mapping, lookup_addr);
		module = mapping->module;
		frame.slot = mapping->row.slot;
		frame.offset = mapping_offset(mapping, address.runtime_addr);
		frame.flags |= mapping->guessed ? FRAME_GUESSED : 0;
		if (module_is_jit(module) && !(address.flags & FRAME_DATA))
			TRY(jit_place_frame(&ingest->tasks, process, ingest->sample_time_ns,
					    &module, &frame));
	} else if (address.mode == ADDRESS_KERNEL || address.mode == ADDRESS_EITHER) {
		TRY(kernel_space_find(&ingest->kernel, lookup_addr, &module));
	}
	return dictionary_frame(&ingest->dictionary, module, frame, ret);
}

struct error *resolve_stack(struct ingest *ingest, struct process *process,
			    const struct callers *callers, uint32_t *ret)
{
	*ret = 0;
	for (size_t i = callers->addresses.count; i--;) {
		uint32_t frame;
		TRY(resolve_frame(ingest, process, callers->addresses.items[i], &frame));
		TRY(dictionary_stack(&ingest->dictionary, *ret, frame, ret));
	}
	return NULL;
}
