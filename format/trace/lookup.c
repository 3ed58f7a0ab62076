/* The questions that a loaded trace answers. */
#include <assert.h>

#include "common/base/text.h"
#include "format/trace/leaves.h"
#include "format/trace/places.h"

/* How many forks without an exec are followed back in search of a mapping. */
#define MAX_ANCESTORS 1024

struct code_place trace_place_of(const struct trace *trace, const struct trace_frame *frame)
{
	bool anonymous = trace->modules.items[frame->module].kind == MODULE_ANONYMOUS;
	return (struct code_place){ frame->module, anonymous ? frame->slot : 0,
				    frame_lookup_offset(frame) };
}

const struct trace_symbol *trace_find_symbol(const struct trace *trace,
					     const struct trace_frame *frame)
{
	struct code_place place = trace_place_of(trace, frame);
	struct trace_symbol key = { place.module, place.slot, place.offset, 0, "" };
	const struct trace_symbol *symbol =
		FIND_FLOOR(&trace->symbols, &key, compare_symbol_places);
	bool holds = symbol && symbol->module == key.module && symbol->slot == key.slot &&
		     key.offset - symbol->offset < symbol->size;
	return holds ? symbol : NULL;
}

size_t trace_find_lines(const struct trace *trace, struct code_place place,
			const struct trace_line **ret)
{
	struct trace_line key = { place.module, place.offset, .depth = UINT32_MAX,
				  .slot = place.slot };
	const struct trace_line *last = FIND_FLOOR(&trace->lines, &key, compare_line_places);
	if (!last || last->module != key.module || last->slot != key.slot ||
	    key.offset - last->offset >= last->size)
		return 0;
	const struct trace_line *first = last;
	while (first > trace->lines.items && first[-1].module == key.module &&
	       first[-1].slot == key.slot && first[-1].offset == last->offset)
		first--;
	*ret = first;
	return last - first + 1;
}

const struct trace_code *trace_find_code(const struct trace *trace, struct code_place place)
{
	struct trace_code key = { place.module, place.offset, .slot = place.slot };
	const struct trace_code *code = FIND_FLOOR(&trace->code, &key, compare_code_places);
	bool holds = code && code->module == key.module && code->slot == key.slot &&
		     key.offset - code->offset < code->bytes.size;
	return holds ? code : NULL;
}

const struct trace_access *trace_find_access(const struct trace *trace, uint32_t module,
					     uint64_t offset)
{
	struct trace_access key = { .module = module, .offset = offset };
	const struct trace_access *found =
		FIND_FLOOR(&trace->accesses, &key, compare_access_places);
	return found && compare_access_places(found, &key) == 0 ? found : NULL;
}

bool trace_has_unmapped_caller(const struct trace *trace, uint32_t stack)
{
	if (trace->loader->options.leaves_only)
		return stack % LEAF_KIND_COUNT == LEAF_WITH_UNMAPPED_CALLER;
	const struct trace_stack *stacks = trace->stacks.items;
	for (; stacks[stack].caller; stack = stacks[stack].caller) {
		if (frame_is_user_code(trace, stacks[stack].frame))
			return !trace->frames.items[stacks[stacks[stack].caller].frame].module;
	}
	return false;
}

bool trace_has_all_mappings(const struct trace *trace)
{
	return !trace->loader->options.few_mappings;
}

uint64_t trace_runtime_addr(const struct trace *trace, uint32_t thread,
			    const struct trace_frame *frame)
{
	assert(trace_has_all_mappings(trace));
	if (frame_is_managed(frame))
		return 0;
	if (!module_has_file_offsets(&trace->modules.items[frame->module]))
		return frame->offset;
	struct placement_key key = { trace->threads.items[thread].process, frame->module,
				     frame->slot };
	for (int step = 0; key.process && step < MAX_ANCESTORS; step++) {
		uint32_t id;
		if (intern_find(&trace->loader->placements, span_of(&key, sizeof(key)), &id))
			return frame->offset + trace->loader->biases.items[id];
		key.process = trace->processes.items[key.process].parent;
	}
	return frame->offset;
}

struct span trace_property_bytes(const struct trace *trace, uint32_t recording, const char *key)
{
	size_t end = vector_upper_bound(&trace->properties, recording, recording);
	while (end-- && trace->properties.items[end].recording == recording) {
		if (strcmp(trace->properties.items[end].key, key) == 0)
			return trace->properties.items[end].value;
	}
	return span_of(NULL, 0);
}

const char *trace_property(const struct trace *trace, uint32_t recording, const char *key)
{
	return (const char *)trace_property_bytes(trace, recording, key).data;
}

bool trace_property_number(const struct trace *trace, uint32_t recording, const char *key,
			   uint64_t *ret)
{
	return text_to_u64(trace_property(trace, recording, key) ?: "", ret);
}

enum arch trace_arch(const struct trace *trace, uint32_t recording)
{
	return arch_from_name(trace_property(trace, recording, PROPERTY_ARCH) ?: "");
}

uint64_t trace_total(const struct trace *trace, enum tally_kind kind)
{
	uint64_t total = 0;
	vector_for_each(totals, &trace->totals)
		total += totals->of[kind];
	return total;
}

uint64_t trace_lost_samples(const struct trace *trace)
{
	return trace_total(trace, TALLY_LOST_RING) + trace_total(trace, TALLY_LOST_DRIVER) +
	       trace_total(trace, TALLY_LOST_RECORDER);
}
