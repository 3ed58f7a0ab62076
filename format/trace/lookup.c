/* The questions that a loaded trace answers. */
#include "format/trace/loader.h"

/* How many forks without an exec are followed back in search of a mapping. */
#define MAX_ANCESTORS 1024

/* Of equal rows the first is kept, so a name goes before an unnamed range at the same place. */
static int compare_symbol_places(const void *left, const void *right)
{
	const struct trace_symbol *a = left, *b = right;
	return COMPARE(a->module, b->module) ?: COMPARE(a->slot, b->slot) ?: COMPARE(a->offset, b->offset);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct trace_symbol *a = left, *b = right;
	return compare_symbol_places(a, b) ?: COMPARE(!a->name[0], !b->name[0]) ?: COMPARE(b->size, a->size);
}

static int compare_lines(const void *left, const void *right)
{
	const struct trace_line *a = left, *b = right;
	return COMPARE(a->module, b->module) ?: COMPARE(a->offset, b->offset) ?: COMPARE(a->depth, b->depth);
}

static int compare_code(const void *left, const void *right)
{
	const struct trace_code *a = left, *b = right;
	return COMPARE(a->module, b->module) ?: COMPARE(a->offset, b->offset);
}

#define DROP_REPEATS(v, compare)                                                   \
	({                                                                         \
		size_t kept_ = 0;                                                  \
		vector_for_each(item_, v) {                                        \
			if (!kept_ || compare(&(v)->items[kept_ - 1], item_) != 0) \
				(v)->items[kept_++] = *item_;                      \
		}                                                                  \
		(v)->count = kept_;                                                \
	})

void lookup_prepare(struct trace *trace)
{
	vector_sort(&trace->symbols, compare_symbols);
	DROP_REPEATS(&trace->symbols, compare_symbol_places);
	vector_sort(&trace->lines, compare_lines);
	DROP_REPEATS(&trace->lines, compare_lines);
	vector_sort(&trace->code, compare_code);
	DROP_REPEATS(&trace->code, compare_code);
}

/* The last item that does not sort after `key`, or NULL. */
#define FIND_FLOOR(v, key, compare)                                  \
	({                                                           \
		size_t low_ = 0, high_ = (v)->count;                 \
		while (low_ < high_) {                               \
			size_t middle_ = low_ + (high_ - low_) / 2;  \
			if (compare(&(v)->items[middle_], key) <= 0) \
				low_ = middle_ + 1;                  \
			else                                         \
				high_ = middle_;                     \
		}                                                    \
		low_ ? &(v)->items[low_ - 1] : NULL;                 \
	})

const struct trace_symbol *trace_find_symbol(const struct trace *trace,
					     const struct trace_frame *frame)
{
	bool anonymous = trace->modules.items[frame->module].kind == MODULE_ANONYMOUS;
	struct trace_symbol key = { frame->module, anonymous ? frame->slot : 0,
				    frame_lookup_offset(frame), 0, "" };
	const struct trace_symbol *symbol =
		FIND_FLOOR(&trace->symbols, &key, compare_symbol_places);
	bool holds = symbol && symbol->module == key.module && symbol->slot == key.slot &&
		     key.offset - symbol->offset < symbol->size;
	return holds ? symbol : NULL;
}

size_t trace_find_lines(const struct trace *trace, uint32_t module, uint64_t offset,
			const struct trace_line **ret)
{
	struct trace_line key = { .module = module, .offset = offset, .depth = UINT32_MAX };
	const struct trace_line *last = FIND_FLOOR(&trace->lines, &key, compare_lines);
	if (!last || last->module != module || offset - last->offset >= last->size)
		return 0;
	const struct trace_line *first = last;
	while (first > trace->lines.items && first[-1].module == module &&
	       first[-1].offset == last->offset)
		first--;
	*ret = first;
	return last - first + 1;
}

const struct trace_code *trace_find_code(const struct trace *trace, uint32_t module,
					 uint64_t offset)
{
	struct trace_code key = { .module = module, .offset = offset };
	const struct trace_code *code = FIND_FLOOR(&trace->code, &key, compare_code);
	return code && code->module == module && offset - code->offset < code->bytes.size ? code
											  : NULL;
}

uint64_t trace_runtime_addr(const struct trace *trace, uint32_t thread,
			    const struct trace_frame *frame)
{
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
	for (size_t i = trace->properties.count; i--;) {
		const struct trace_property *property = &trace->properties.items[i];
		if (property->recording == recording && strcmp(property->key, key) == 0)
			return property->value;
	}
	return span_of(NULL, 0);
}

const char *trace_property(const struct trace *trace, uint32_t recording, const char *key)
{
	return (const char *)trace_property_bytes(trace, recording, key).data;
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
