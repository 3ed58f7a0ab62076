#include "format/trace/loader.h"

/* A real trace stays some tens of times below these limits on expansion. */
#define DEFINITION_BYTES_FREE (128 * MIB)
#define DEFINITION_BYTES_PER_INPUT_BYTE 512
#define BLOCK_ROWS_FREE (16 * MIB)
#define BLOCK_ROWS_PER_INPUT_BYTE 256

struct error *trace_create(struct trace **ret)
{
	AUTO_DESTROY(trace) struct trace *trace = calloc(1, sizeof(*trace));
	TRY_ALLOC(trace && (trace->loader = calloc(1, sizeof(*trace->loader))));
	TRY(definitions_add_unknown(trace));
	*ret = take_ptr(&trace);
	return NULL;
}

static void loader_destroy(struct trace_loader *loader)
{
	if (!loader)
		return;
	vector_for_each(epoch, &loader->epochs) {
		for (size_t table = 0; table < TRACE_TABLE_COUNT; table++)
			vector_deinit(&epoch->ids[table]);
	}
	vector_deinit(&loader->epochs);
	vector_for_each(view, &loader->views)
		file_view_deinit(view);
	vector_deinit(&loader->views);
	arena_deinit(&loader->storage);
	table_decoder_deinit(&loader->decoder);
	intern_table_deinit(&loader->event_keys);
	intern_table_deinit(&loader->module_keys);
	intern_table_deinit(&loader->event_names);
	vector_deinit(&loader->event_name_uses);
	intern_table_deinit(&loader->placements);
	vector_deinit(&loader->biases);
	buffer_deinit(&loader->pending);
	arena_deinit(&loader->block_storage);
	free(loader);
}

void trace_destroy(struct trace *trace)
{
	if (!trace)
		return;
	definitions_free(trace);
	vector_deinit(&trace->recordings);
	vector_deinit(&trace->blocks);
	loader_destroy(trace->loader);
	free(trace);
}

static struct error *check_expansion(const struct trace_loader *loader)
{
	if (loader->definition_bytes + loader->storage.size >
		    DEFINITION_BYTES_FREE + loader->input_bytes * DEFINITION_BYTES_PER_INPUT_BYTE ||
	    loader->block_rows > BLOCK_ROWS_FREE + loader->input_bytes * BLOCK_ROWS_PER_INPUT_BYTE)
		return error_new("it expands beyond the limit for a file of its size");
	return NULL;
}

static struct error *begin_epoch(struct trace_loader *loader, bool first)
{
	uint32_t first_epoch =
		first ? loader->epochs.count : vector_last(&loader->epochs)->first_epoch;
	TRY_ALLOC(vector_push(&loader->epochs, (struct epoch){ .first_epoch = first_epoch }));
	return NULL;
}

static void translate_row(const struct trace_loader *loader, const struct schema *schema, void *row)
{
	for (const struct field *field = schema->fields;
	     field < schema->fields + schema->field_count; field++) {
		if (!field->target)
			continue;
		const u32_vector *ids = loader_ids(loader, loader->epochs.count - 1, field->target);
		void *member = (uint8_t *)row + field->offset;
		/* A list of ids has been copied to the loader's storage, and so can be changed. */
		struct span list = field->kind == FIELD_IDS ? *(struct span *)member
							    : span_of(member, sizeof(uint32_t));
		uint32_t *id = (uint32_t *)list.data;
		for (size_t i = 0; i < list.size / sizeof(*id); i++)
			id[i] = ids_translate(ids, id[i]);
	}
}

static struct error *load_definitions(struct trace *trace, enum trace_table table,
				      const struct payload_layout *layout)
{
	struct trace_loader *loader = trace->loader;
	const struct schema *schema = schema_of(table);
	u32_vector *ids = (u32_vector *)loader_ids(loader, loader->epochs.count - 1, table);
	size_t known = ids->count,
	       end = layout->first_id ? layout->first_id + layout->row_count : 0;
	loader->definition_bytes +=
		layout->row_count * schema->row_size + (end - MIN(end, known)) * sizeof(uint32_t);
	TRY(check_expansion(loader));
	TRY_ALLOC(vector_resize(ids, MAX(end, known)));
	TRY(table_decoder_run(&loader->decoder, schema, layout, ALL_COLUMNS));
	for (size_t i = 0; i < layout->row_count; i++) {
		size_t id = layout->first_id + i;
		if (layout->first_id && id < known)
			continue;
		union trace_row row;
		TRY_ALLOC(table_decoder_row(&loader->decoder, schema, i,
					    trace->recordings.count - 1, &loader->storage, &row));
		translate_row(loader, schema, &row);
		uint32_t index = 0;
		TRY(definitions_add(trace, table, &row, &index));
		if (layout->first_id)
			ids->items[id] = index;
	}
	return NULL;
}

void loader_release_block(const struct trace_loader *loader, const struct trace_block *block)
{
	if (block->recording < loader->views.count)
		file_view_release(&loader->views.items[block->recording], block->payload);
}

static struct error *keep_block(struct trace *trace, const struct chunk *chunk, size_t row_count)
{
	struct trace_loader *loader = trace->loader;
	loader->block_rows += row_count;
	TRY(check_expansion(loader));
	struct trace_block block = { chunk->table, trace->recordings.count - 1,
				     loader->epochs.count - 1, chunk->payload };
	if (loader->pending.size)
		TRY_ALLOC(block.payload.data =
				  (uint8_t *)arena_copy(&loader->block_storage, chunk->payload));
	TRY_ALLOC(vector_push(&trace->blocks, block));
	loader_release_block(loader, &block);
	return NULL;
}

static struct error *load_chunk(struct trace *trace, const struct chunk *chunk)
{
	if (chunk->table >= TRACE_TABLE_COUNT && (chunk->flags & CHUNK_REQUIRED))
		return error_new("it holds data of type %u, which this pmrec does not know\n"
				 "install a newer pmrec",
				 chunk->table);
	if (chunk->table >= TRACE_TABLE_COUNT)
		return NULL;
	if (chunk->epoch != trace->loader->stored_epoch)
		TRY(begin_epoch(trace->loader, false));
	trace->loader->stored_epoch = chunk->epoch;
	vector_last(&trace->recordings)->table_bytes[chunk->table] +=
		CHUNK_HEADER_SIZE + chunk->payload.size;
	struct payload_layout layout;
	TRY(payload_layout_parse(chunk->payload, &layout));
	if (schema_of(chunk->table)->flags & TABLE_SCANNED)
		return keep_block(trace, chunk, layout.row_count);
	return load_definitions(trace, chunk->table, &layout);
}

static struct error *load_chunks(struct trace *trace)
{
	struct chunk_scanner *scanner = &trace->loader->scanner;
	struct trace_recording *recording = vector_last(&trace->recordings);
	for (struct chunk chunk; chunk_scanner_next(scanner, &chunk);)
		TRY(error_wrap(load_chunk(trace, &chunk), "cannot read %s", recording->path));
	recording->has_end = scanner->has_end;
	recording->damaged_parts = scanner->damaged_parts;
	recording->complete = chunk_scanner_saw_whole(scanner);
	if (trace->loader->needs_sorting)
		lookup_prepare(trace);
	trace->loader->needs_sorting = false;
	return NULL;
}

static struct error *begin_recording(struct trace *trace, const char *path, struct span bytes)
{
	struct trace_loader *loader = trace->loader;
	loader->scanner = (struct chunk_scanner){ .bytes = bytes };
	TRY(chunk_scanner_start(&loader->scanner, path));
	struct trace_recording recording = { .path = arena_strdup(&loader->storage, path),
					     .version = TRACE_VERSION };
	TRY_ALLOC(recording.path && vector_push(&trace->recordings, recording));
	loader->stored_epoch = 0;
	loader->event_name_uses.count = 0;
	return begin_epoch(loader, true);
}

struct error *trace_add_file(struct trace *trace, const char *path, struct file_view *view)
{
	struct span bytes = view->bytes;
	TRY_ALLOC(vector_push(&trace->loader->views, *view));
	*view = (struct file_view){ 0 };
	TRY(begin_recording(trace, path, bytes));
	vector_last(&trace->recordings)->bytes = bytes;
	trace->loader->input_bytes += bytes.size;
	return load_chunks(trace);
}

struct error *trace_feed(struct trace *trace, struct span bytes)
{
	struct trace_loader *loader = trace->loader;
	buffer_put_span(&loader->pending, bytes);
	TRY(buffer_check(&loader->pending));
	loader->input_bytes += bytes.size;
	if (!trace->recordings.count && loader->pending.size < TRACE_HEADER_SIZE)
		return NULL;
	if (!trace->recordings.count)
		TRY(begin_recording(trace, "the stream", buffer_span(&loader->pending)));
	loader->scanner.bytes = buffer_span(&loader->pending);
	TRY(load_chunks(trace));
	buffer_consume(&loader->pending, loader->scanner.position);
	loader->scanner.position = loader->scanner.searched_until = 0;
	return NULL;
}

void trace_drop_blocks(struct trace *trace)
{
	trace->blocks.count = 0;
	arena_deinit(&trace->loader->block_storage);
}
