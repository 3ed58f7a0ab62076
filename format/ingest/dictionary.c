#include "format/ingest/dictionary.h"

/* Of any row but a stack. */
#define ROW_WEIGHT 3

/* The large tables keep their room. Growing them anew would leave the heap full of holes. */
void dictionary_reset(struct dictionary *dictionary)
{
	intern_table_deinit(&dictionary->regions);
	map_clear(&dictionary->frames);
	map_clear(&dictionary->managed_frames);
	managed_functions_forget_ids(&dictionary->managed);
	map_clear(&dictionary->stacks);
	dictionary->weight = 0;
}

void dictionary_deinit(struct dictionary *dictionary)
{
	intern_table_deinit(&dictionary->regions);
	map_deinit(&dictionary->frames);
	map_deinit(&dictionary->managed_frames);
	managed_functions_deinit(&dictionary->managed);
	map_deinit(&dictionary->stacks);
	buffer_deinit(&dictionary->key);
}

struct error *dictionary_add(struct dictionary *dictionary, enum trace_table table, const void *row,
			     uint32_t *ret)
{
	dictionary->weight += table == TRACE_STACKS ? 1 : ROW_WEIGHT;
	return trace_writer_add(dictionary->writer, table, row, ret);
}

struct error *dictionary_module(struct dictionary *dictionary, struct module *module)
{
	if (module->id && module->written_flags == module->row.flags)
		return NULL;
	module->written_flags = module->row.flags;
	/* Readers merge a repeated module with its first row, whose id therefore stays in use. */
	return dictionary_add(dictionary, TRACE_MODULES, &module->row,
			      module->id ? NULL : &module->id);
}

struct error *dictionary_mapping(struct dictionary *dictionary, uint32_t process,
				 const struct mapping *mapping)
{
	TRY(dictionary_module(dictionary, mapping->module));
	struct trace_mapping row = mapping->row;
	row.process = process;
	row.module = mapping->module->id;
	return dictionary_add(dictionary, TRACE_MAPPINGS, &row, NULL);
}

struct error *dictionary_frame(struct dictionary *dictionary, struct module *module,
			       struct trace_frame frame, uint32_t *ret)
{
	struct fingerprint key = fingerprint_of_frame(module ? module->row.serial : 0, &frame);
	*ret = fingerprint_find(&dictionary->frames, key);
	if (*ret)
		return NULL;
	if (module && !module->id)
		TRY(dictionary_module(dictionary, module));
	frame.module = module ? module->id : 0;
	struct module_hit hit = { frame.slot, frame_lookup_offset(&frame) };
	TRY_ALLOC(!module || vector_push(&module->hits, hit));
	TRY(dictionary_add(dictionary, TRACE_FRAMES, &frame, ret));
	TRY_ALLOC(fingerprint_put(&dictionary->frames, key, *ret));
	return NULL;
}

struct error *dictionary_managed_frame(struct dictionary *dictionary, uint32_t function,
				       uint32_t line, uint32_t *ret)
{
	uint64_t *id = map_slot(&dictionary->managed_frames, map_pair(function, line));
	TRY_ALLOC(id);
	*ret = (uint32_t)*id;
	if (*ret)
		return NULL;
	struct managed_ids ids;
	TRY(managed_functions_ids(&dictionary->managed, function, dictionary->writer, &ids));
	struct trace_frame frame = { .module = ids.module,
				     .function = ids.function,
				     .offset = line };
	TRY(dictionary_add(dictionary, TRACE_FRAMES, &frame, ret));
	*id = *ret;
	return NULL;
}

struct error *dictionary_add_stack(struct dictionary *dictionary, struct fingerprint key,
				   struct trace_stack stack, uint32_t *ret)
{
	TRY(dictionary_add(dictionary, TRACE_STACKS, &stack, ret));
	TRY_ALLOC(fingerprint_put(&dictionary->stacks, key, *ret));
	return NULL;
}

struct error *dictionary_region(struct dictionary *dictionary, uint32_t parent, const char *name,
				uint32_t *ret)
{
	buffer_clear(&dictionary->key);
	buffer_put_u32(&dictionary->key, parent);
	buffer_put_text(&dictionary->key, name);
	TRY(buffer_check(&dictionary->key));
	size_t known = dictionary->regions.keys.count;
	TRY_ALLOC(intern(&dictionary->regions, buffer_span(&dictionary->key), ret));
	if ((*ret)++ < known)
		return NULL;
	return dictionary_add(dictionary, TRACE_REGIONS, &(struct trace_region){ parent, name },
			      NULL);
}
