/*
 * Loads a file in two passes. The first checks every chunk, groups the chunks into blocks and
 * loads the modules and their symbols, which say whether a module is one that an earlier file had.
 * The second loads what refers to modules, so that its rows can be merged with the earlier ones.
 */
#include "format/trace/borrowed_ids.h"
#include "format/trace/definitions.h"
#include "format/trace/leaves.h"
#include "format/trace/sorted_rows.h"

/* A real trace stays some tens of times below these limits on expansion. */
#define DEFINITION_BYTES_FREE (128 * MIB)
#define DEFINITION_BYTES_PER_INPUT_BYTE 512
#define SCANNED_ROWS_FREE (16 * MIB)
#define SCANNED_ROWS_PER_INPUT_BYTE 256

/* A block ends once it has this many rows to scan, or bytes. */
#define BLOCK_ROWS 16384
#define BLOCK_BYTES (256 * KIB)

struct error *trace_create(struct trace **ret)
{
	AUTO_DESTROY(trace) struct trace *trace = calloc(1, sizeof(*trace));
	TRY_ALLOC(trace && (trace->loader = calloc(1, sizeof(*trace->loader))));
	table_order_init(&trace->loader->order, schema_of(0), TRACE_TABLE_COUNT);
	TRY(definitions_add_unknown(trace));
	*ret = take_ptr(&trace);
	return NULL;
}

static void loader_destroy(struct trace_loader *loader)
{
	if (!loader)
		return;
	vector_for_each(epoch, &loader->epochs) {
		epoch_forget(*epoch, UINT64_MAX);
		pthread_mutex_destroy(&(*epoch)->lock);
	}
	vector_deinit(&loader->epochs);
	vector_for_each(view, &loader->views)
		file_view_deinit(view);
	vector_deinit(&loader->views);
	vector_for_each(view, &loader->added_views)
		file_view_deinit(view);
	vector_deinit(&loader->added_views);
	arena_deinit(&loader->storage);
	intern_table_deinit(&loader->texts);
	table_decoder_deinit(&loader->decoder);
	event_merger_deinit(&loader->events);
	module_merger_deinit(&loader->modules);
	for (size_t table = 0; table < TRACE_TABLE_COUNT; table++)
		row_index_deinit(&loader->indexes[table]);
	intern_table_deinit(&loader->placements);
	vector_deinit(&loader->biases);
	map_deinit(&loader->mapped_modules);
	map_deinit(&loader->joined_processes);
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

/* The BIT() of each loaded table from which a chain of references leads to `target`. */
static uint64_t tables_reaching(const struct trace_loader *loader, enum trace_table target)
{
	uint64_t tables = 0;
	for (enum trace_table table = 0; table < TRACE_TABLE_COUNT; table++)
		tables |= loader->order.reached[table] & BIT(target) ? BIT(table) : 0;
	return tables & ~tables_with(TABLE_SCANNED);
}

void trace_set_options(struct trace *trace, const struct load_options *options)
{
	struct trace_loader *loader = trace->loader;
	loader->options = *options;
	/* A loaded table that referred to stacks would need their ids at once. */
	loader->options.leaves_only &= tables_reaching(loader, TRACE_STACKS) == BIT(TRACE_STACKS);
	loader->events.join_twins = options->join_twins;
	loader->events.keep_sampling_apart = options->keep_sampling_apart;
	/* A view that needs no addresses only adds samples up, and reads no payload either. */
	loader->events.keep_formats_apart = !options->few_mappings;
}

static struct error *begin_epoch(struct trace *trace, bool is_first)
{
	struct trace_loader *loader = trace->loader;
	struct epoch *epoch = arena_alloc(&loader->storage, sizeof(*epoch));
	TRY_ALLOC(epoch);
	epoch->first = is_first ? epoch : (*vector_last(&loader->epochs))->first;
	epoch->first_block = trace->blocks.count;
	pthread_mutex_init(&epoch->lock, NULL);
	TRY_ALLOC(vector_push(&loader->epochs, epoch));
	memset(loader->last_ids, 0, sizeof(loader->last_ids));
	return NULL;
}

/* Counts what a chunk will decode to, before any memory is spent on it. */
static struct error *check_expansion(struct trace_loader *loader, enum trace_table table,
				     const struct payload_layout *layout)
{
	const struct schema *schema = schema_of(table);
	if (schema->flags & TABLE_SCANNED) {
		loader->scanned_rows += layout->row_count;
	} else {
		uint32_t known = loader->last_ids[table];
		if (layout->first_id)
			loader->last_ids[table] = MAX(known, layout->first_id + layout->row_count);
		loader->definition_bytes += layout->row_count * schema->row_size +
					    (loader->last_ids[table] - known) * sizeof(uint32_t);
	}
	if (loader->definition_bytes + loader->texts.storage.size + loader->storage.size >
		    DEFINITION_BYTES_FREE + loader->input_bytes * DEFINITION_BYTES_PER_INPUT_BYTE ||
	    loader->scanned_rows >
		    SCANNED_ROWS_FREE + loader->input_bytes * SCANNED_ROWS_PER_INPUT_BYTE)
		return error_new("it expands beyond the limit for a file of its size");
	return NULL;
}

/*
 * Adds a chunk to the last block if it follows it directly and there is room, or else to a new one.
 */
static struct error *add_to_block(struct trace *trace, enum trace_table table, struct span bytes,
				  size_t row_count)
{
	struct trace_loader *loader = trace->loader;
	struct epoch *epoch = *vector_last(&loader->epochs);
	struct trace_block *last = trace->blocks.count ? vector_last(&trace->blocks) : NULL;
	bool continues = last && last->epoch == loader->epochs.count - 1 &&
			 last->chunks.data + last->chunks.size == bytes.data &&
			 last->chunks.size < BLOCK_BYTES && loader->block_rows < BLOCK_ROWS;
	if (!continues) {
		if (last)
			loader_release_block(loader, last);
		TRY_ALLOC(last = vector_add(&trace->blocks));
		*last = (struct trace_block){ .recording = trace->recordings.count - 1,
					      .epoch = loader->epochs.count - 1,
					      .chunks.data = bytes.data };
		loader->block_rows = 0;
		epoch->block_count++;
	}
	last->tables |= BIT(table);
	last->chunks.size += bytes.size;
	loader->block_rows += schema_of(table)->flags & TABLE_SCANNED ? row_count : 0;
	return NULL;
}

static struct error *add_copy_to_block(struct trace *trace, const struct chunk *chunk,
				       size_t row_count)
{
	struct span copy = chunk_bytes(chunk);
	TRY_ALLOC(copy.data = (uint8_t *)arena_copy(&trace->loader->block_storage, copy));
	return add_to_block(trace, chunk->table, copy, row_count);
}

/* Takes note of a chunk, and loads it if its table's BIT() is in `tables`. */
static struct error *take_chunk(struct trace *trace, const struct chunk *chunk, uint64_t tables)
{
	struct trace_loader *loader = trace->loader;
	if (chunk->table >= TRACE_TABLE_COUNT && (chunk->flags & CHUNK_REQUIRED))
		return error_new("it holds data of type %u, which this pmrec does not know\n"
				 "install a newer pmrec",
				 chunk->table);
	if (chunk->table >= TRACE_TABLE_COUNT)
		return NULL;
	if (chunk->epoch != loader->stored_epoch)
		TRY(begin_epoch(trace, false));
	loader->stored_epoch = chunk->epoch;
	vector_last(&trace->recordings)->table_bytes[chunk->table] += chunk_bytes(chunk).size;
	struct payload_layout layout;
	TRY(payload_layout_parse(chunk->payload, &layout));
	TRY(check_expansion(loader, chunk->table, &layout));
	bool is_stream = loader->pending.size != 0;
	/* A decoder holds a block's AUX data at once, and a loop's compresses a thousandfold. */
	size_t weight = chunk->table == TRACE_AUX ? BLOCK_ROWS : layout.row_count;
	if (!is_stream)
		TRY(add_to_block(trace, chunk->table, chunk_bytes(chunk), weight));
	else if (schema_of(chunk->table)->flags & TABLE_SCANNED)
		TRY(add_copy_to_block(trace, chunk, layout.row_count));
	return tables & BIT(chunk->table)
		       ? definitions_load(trace, *vector_last(&loader->epochs), chunk)
		       : NULL;
}

static struct error *take_chunks(struct trace *trace, uint64_t tables)
{
	struct chunk_scanner *scanner = &trace->loader->scanner;
	struct trace_recording *recording = vector_last(&trace->recordings);
	for (struct chunk chunk; chunk_scanner_next(scanner, &chunk);)
		TRY(error_wrap(take_chunk(trace, &chunk, tables), "cannot read %s",
			       recording->path));
	recording->has_end = scanner->has_end;
	recording->damaged_parts = scanner->damaged_parts;
	recording->complete = chunk_scanner_saw_whole(scanner);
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
	event_merger_begin_recording(&loader->events);
	module_merger_begin_recording(&loader->modules, trace);
	return begin_epoch(trace, true);
}

static struct error *replace_modules(struct id_map *ids, const struct map *moved)
{
	AUTO(id_map_deinit) struct id_map old = *ids;
	*ids = (struct id_map){ 0 };
	for (uint32_t id = 1; id <= old.last_id; id++) {
		uint32_t module = id_map_row(&old, id);
		TRY_ALLOC(id_map_add(ids, id, map_get(moved, module) ?: module));
	}
	return NULL;
}

/* Moves what the first pass has loaded over to the earlier modules that are the same. */
static struct error *join_modules(struct trace *trace, size_t first_epoch)
{
	struct trace_loader *loader = trace->loader;
	if (!loader->options.few_mappings)
		return NULL;
	TRY(module_merger_join(&loader->modules, trace, loader->sorted_counts[TRACE_SYMBOLS]));
	const struct map *moved = &loader->modules.moved;
	if (!moved->count)
		return NULL;
	for (size_t i = first_epoch; i < loader->epochs.count; i++)
		TRY(replace_modules(&loader->epochs.items[i]->ids[TRACE_MODULES], moved));
	for (enum trace_table table = 0; table < TRACE_TABLE_COUNT; table++) {
		if (!(schema_of(table)->flags & TABLE_SORTED))
			continue;
		row_vector *rows = trace_rows(trace, table);
		for (size_t i = loader->sorted_counts[table]; i < rows->count; i++) {
			uint32_t *module = (void *)(rows->items + i * schema_of(table)->row_size);
			*module = map_get(moved, *module) ?: *module;
		}
	}
	return NULL;
}

/* Loads an epoch's chunks of a set of tables. */
static struct error *load_epoch(struct trace *trace, struct epoch *epoch, uint64_t tables)
{
	for (size_t i = 0; i < epoch->block_count; i++) {
		const struct trace_block *block = &trace->blocks.items[epoch->first_block + i];
		struct chunk chunk;
		for (struct span run = block->chunks;
		     block->tables & tables && chunk_run_next(&run, tables, &chunk);)
			TRY(error_wrap(definitions_load(trace, epoch, &chunk), "cannot read %s",
				       trace->recordings.items[block->recording].path));
		loader_release_block(trace->loader, block);
	}
	return NULL;
}

struct error *trace_add_file(struct trace *trace, const char *path, struct file_view *view)
{
	struct trace_loader *loader = trace->loader;
	struct span bytes = view->bytes;
	TRY_ALLOC(vector_push(&loader->views, *view));
	*view = (struct file_view){ 0 };
	size_t first_epoch = loader->epochs.count;
	TRY(begin_recording(trace, path, bytes));
	vector_last(&trace->recordings)->bytes = bytes;
	loader->input_bytes += bytes.size;

	uint64_t later = tables_reaching(loader, TRACE_MODULES) & ~BIT(TRACE_MODULES) &
			 ~tables_with(TABLE_SORTED);
	if (loader->options.outline_only)
		return take_chunks(trace, ~later & ~tables_with(TABLE_SCANNED | TABLE_SORTED));
	TRY(take_chunks(trace, ~later & ~tables_with(TABLE_SCANNED)));
	TRY(join_modules(trace, first_epoch));
	TRY(sorted_rows_update(trace));

	uint64_t left_out = loader->options.leaves_only ? BIT(TRACE_STACKS) : 0;
	for (size_t i = first_epoch; i < loader->epochs.count; i++) {
		struct epoch *epoch = loader->epochs.items[i];
		TRY(load_epoch(trace, epoch, later & ~left_out));
		ids_keep_or_drop(trace, epoch, UINT64_MAX);
		epoch->transient_tables |= left_out;
	}
	return left_out ? leaves_update(trace) : NULL;
}

struct error *trace_add_buffer(struct trace *trace, const char *name, struct buffer *bytes)
{
	AUTO(file_view_deinit) struct file_view view = { .bytes = buffer_span(bytes) };
	*bytes = (struct buffer){ 0 };
	return trace_add_file(trace, name, &view);
}

void trace_trim(struct trace *trace)
{
	struct trace_loader *loader = trace->loader;
	for (enum trace_table table = 0; table < TRACE_TABLE_COUNT; table++) {
		if (!(loader->transient_tables & BIT(table)))
			row_index_deinit(&loader->indexes[table]);
	}
	table_decoder_deinit(&loader->decoder);
	loader->decoder = (struct table_decoder){ 0 };
}

struct error *trace_load_callers(struct trace *trace)
{
	struct trace_loader *loader = trace->loader;
	if (!loader->options.leaves_only)
		return NULL;
	loader->options.leaves_only = false;
	trace->stacks.count = 1;
	vector_for_each(each, &loader->epochs) {
		struct epoch *epoch = *each;
		epoch->transient_tables &= ~BIT(TRACE_STACKS);
		TRY(ids_borrow(trace, epoch, &loader->decoder));
		struct error *err = load_epoch(trace, epoch, BIT(TRACE_STACKS));
		ids_return(epoch);
		TRY(err);
		ids_keep_or_drop(trace, epoch, BIT(TRACE_STACKS));
	}
	trace_trim(trace);
	return NULL;
}

/* Starts an epoch whose stored ids are the loaded ones. */
static struct error *begin_derived_epoch(struct trace *trace)
{
	TRY(begin_epoch(trace, true));
	struct epoch *epoch = *vector_last(&trace->loader->epochs);
	for (enum trace_table table = 0; table < TRACE_TABLE_COUNT; table++) {
		if (schema_of(table)->flags & TABLE_HAS_IDS)
			epoch->ids[table].last_id = trace_rows(trace, table)->count - 1;
	}
	return NULL;
}

struct error *trace_replace_samples(struct trace *trace, struct span derived)
{
	struct chunk_scanner scanner = { .bytes = derived };
	TRY(chunk_scanner_start(&scanner, "the derived samples"));
	vector_for_each(block, &trace->blocks)
		block->tables &= ~BIT(TRACE_SAMPLES);
	TRY(begin_derived_epoch(trace));
	for (struct chunk chunk; chunk_scanner_next(&scanner, &chunk);) {
		if (chunk.table == TRACE_SAMPLES)
			TRY(add_copy_to_block(trace, &chunk, BLOCK_ROWS));
	}
	return NULL;
}

struct error *trace_add_samples(struct trace *trace, uint32_t recording, int fd)
{
	const char *name = "the derived samples";
	struct file_view *view = vector_add(&trace->loader->added_views);
	TRY_ALLOC(view);
	TRY(file_view_init_fd(view, fd, name));
	struct chunk_scanner scanner = { .bytes = view->bytes };
	TRY(chunk_scanner_start(&scanner, name));
	TRY(begin_derived_epoch(trace));
	for (struct chunk chunk; chunk_scanner_next(&scanner, &chunk);) {
		if (chunk.table != TRACE_SAMPLES)
			continue;
		TRY(add_to_block(trace, chunk.table, chunk_bytes(&chunk), BLOCK_ROWS));
		vector_last(&trace->blocks)->recording = recording;
		vector_last(&trace->blocks)->is_added = true;
	}
	return NULL;
}

const char *trace_keep(struct trace *trace, struct span bytes)
{
	return arena_copy(&trace->loader->storage, bytes);
}

struct error *trace_feed(struct trace *trace, struct span bytes)
{
	struct trace_loader *loader = trace->loader;
	loader->options.leaves_only = false;
	buffer_put_span(&loader->pending, bytes);
	TRY(buffer_check(&loader->pending));
	loader->input_bytes += bytes.size;
	if (!trace->recordings.count && loader->pending.size < TRACE_HEADER_SIZE)
		return NULL;
	if (!trace->recordings.count)
		TRY(begin_recording(trace, "the stream", buffer_span(&loader->pending)));
	loader->scanner.bytes = buffer_span(&loader->pending);
	TRY(take_chunks(trace, ~tables_with(TABLE_SCANNED)));
	buffer_consume(&loader->pending, loader->scanner.position);
	loader->scanner.position = loader->scanner.searched_until = 0;
	return sorted_rows_update(trace);
}

void trace_drop_blocks(struct trace *trace)
{
	trace->blocks.count = 0;
	arena_deinit(&trace->loader->block_storage);
}
