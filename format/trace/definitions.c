#include "format/trace/definitions.h"

#include <assert.h>
#include <sys/mman.h>

#define UNKNOWN "[unknown]"

/* A chunk on its way into the trace. */
struct filing {
	const struct trace *trace;
	/* The same trace if rows are added to it, or NULL if they are only looked for. */
	struct trace *growing;
	struct epoch *epoch;
	enum trace_table table;
	struct table_decoder *decoder;
	/* Within one epoch the writer has left out repeats, so the first needs no search. */
	bool merges;
};

static bool reserve_row(row_vector *rows, size_t row_size)
{
	return rows->count < rows->capacity ||
	       (rows->count < UINT32_MAX &&
		vector_grow(&rows->items, &rows->capacity, rows->count + 1, row_size));
}

static struct error *append(struct trace *trace, enum trace_table table, const void *row,
			    uint32_t *ret)
{
	const struct schema *schema = schema_of(table);
	row_vector *rows = trace_rows(trace, table);
	TRY_ALLOC(reserve_row(rows, schema->row_size));
	memcpy(rows->items + rows->count * schema->row_size, row, schema->row_size);
	*ret = (uint32_t)rows->count++;
	return NULL;
}

static struct error *append_empty_row(struct trace *trace, enum trace_table table)
{
	union trace_row row;
	schema_blank_row(schema_of(table), &row);
	uint32_t index;
	return append(trace, table, &row, &index);
}

struct error *definitions_add_unknown(struct trace *trace)
{
	for (enum trace_table table = 0; table < TRACE_TABLE_COUNT; table++) {
		if (schema_of(table)->flags & TABLE_HAS_IDS)
			TRY(append_empty_row(trace, table));
	}
	TRY_ALLOC(vector_add(&trace->totals));
	trace->events.items[0].name = trace->events.items[0].requested = UNKNOWN;
	trace->modules.items[0].path = trace->modules.items[0].name = UNKNOWN;
	trace->processes.items[0].pid = trace->threads.items[0].tid = TRACE_NONE;
	trace->threads.items[0].comm = UNKNOWN;
	return NULL;
}

void definitions_free(struct trace *trace)
{
	for (enum trace_table table = 0; table < TRACE_TABLE_COUNT; table++) {
		if (schema_of(table)->vector_offset)
			free(trace_rows(trace, table)->items);
	}
	vector_deinit(&trace->totals);
}

static struct error *add_first_mapping(struct trace *trace, const struct trace_mapping *mapping)
{
	if (mapping->protection && !(mapping->protection & PROT_EXEC))
		return NULL;
	uint64_t *is_mapped = map_slot(&trace->loader->mapped_modules, mapping->module);
	TRY_ALLOC(is_mapped && (*is_mapped || vector_push(&trace->mappings, *mapping)));
	*is_mapped = true;
	return NULL;
}

static struct error *add_mapping(struct trace *trace, const struct trace_mapping *mapping)
{
	struct trace_loader *loader = trace->loader;
	if (loader->options.few_mappings)
		return add_first_mapping(trace, mapping);
	TRY_ALLOC(vector_push(&trace->mappings, *mapping));
	if (!module_has_file_offsets(&trace->modules.items[mapping->module]))
		return NULL;
	struct placement_key key = { mapping->process, mapping->module, mapping->slot };
	uint32_t id;
	TRY_ALLOC(intern(&loader->placements, span_of(&key, sizeof(key)), &id));
	if (id == loader->biases.count)
		TRY_ALLOC(vector_push(&loader->biases, mapping->start - mapping->offset));
	return NULL;
}

static struct error *add_process(struct trace *trace, const struct trace_process *process,
				 uint32_t *ret)
{
	struct trace_loader *loader = trace->loader;
	struct span host = trace_property_bytes(trace, process->recording, PROPERTY_HOST);
	uint32_t host_text;
	if (!loader->options.join_processes || !intern_find(&loader->texts, host, &host_text))
		return append(trace, TRACE_PROCESSES, process, ret);
	/* Equal texts are at one address. */
	struct span labels = trace_property_bytes(trace, process->recording, PROPERTY_LABELS);
	uint64_t key = map_pair(host_text, process->pid) ^ hash_word((uintptr_t)labels.data);
	uint64_t *known = map_slot(&loader->joined_processes, key);
	TRY_ALLOC(known);
	*ret = *known;
	if (!*known)
		TRY(append(trace, TRACE_PROCESSES, process, ret));
	*known = *ret;
	return NULL;
}

static void add_tally(struct trace *trace, const struct trace_tally *tally)
{
	uint32_t kind = tally->kind;
	/* pmrec 1.0.0 wrote lost switches down as lost samples. */
	if (kind == TALLY_LOST_RING &&
	    attr_has_only_switches(&trace->events.items[tally->event].attr))
		kind = TALLY_LOST_SWITCHES;
	if (kind < TALLY_KIND_COUNT)
		trace->totals.items[tally->event].of[kind] += tally->amount;
}

static struct error *check_feature(const struct trace_feature *row)
{
	for (enum trace_feature_id feature = 0; feature < FEATURE_COUNT; feature++) {
		if (strcmp(row->name, trace_feature_name(feature)) == 0)
			return NULL;
	}
	return error_new("it uses the feature '%s', which this pmrec does not know\n"
			 "install a newer pmrec",
			 row->name);
}

/* Inlined, so that a caller who knows the row's size gets code for that size. */
static inline __attribute__((always_inline)) struct error *merge_row(const struct filing *filing,
								     row_vector *vector,
								     const void *row, size_t size,
								     uint32_t *ret)
{
	struct row_index *index = &filing->trace->loader->indexes[filing->table];
	if (filing->growing)
		TRY_ALLOC(reserve_row(vector, size));
	struct rows rows = { vector->items, vector->count, size, size };
	if (!filing->growing) {
		uint32_t found = row_index_find(index, rows, row);
		*ret = found == ROW_NOT_FOUND ? 0 : found;
		return NULL;
	}
	*ret = filing->merges ? row_index_place(index, rows, row) : (uint32_t)rows.count;
	TRY_ALLOC(*ret != ROW_NOT_FOUND);
	if (*ret == rows.count)
		memcpy(vector->items + vector->count++ * size, row, size);
	return NULL;
}

/* Takes a row whose ids are translated. `ret` receives its index, if rows have ids. */
static struct error *file_row(const struct filing *filing, const void *row, uint32_t *ret)
{
	const struct schema *schema = schema_of(filing->table);
	if (schema->flags & TABLE_MERGED)
		return merge_row(filing, trace_rows(filing->trace, filing->table), row,
				 schema->row_size, ret);
	/* What a lost module held is dropped, or it could name the frames of another lost one. */
	if (schema->flags & TABLE_SORTED && *(const uint32_t *)row == 0)
		return NULL;
	struct trace *trace = filing->growing;
	assert(trace);
	switch (filing->table) {
	case TRACE_FEATURES:
		return check_feature(row);
	case TRACE_EVENTS:
		/* Decoding a hardware trace takes the addresses of all code. */
		if (((const struct trace_event *)row)->flags & EVENT_AUX)
			trace->loader->options.few_mappings =
				trace->loader->options.join_processes = false;
		return event_merger_add(&trace->loader->events, trace, row, ret);
	case TRACE_TALLIES:
		add_tally(trace, row);
		return NULL;
	case TRACE_MODULES:
		return module_merger_add(&trace->loader->modules, trace, row, ret);
	case TRACE_PROCESSES:
		return add_process(trace, row, ret);
	case TRACE_MAPPINGS:
		return add_mapping(trace, row);
	default:
		return schema->vector_offset ? append(trace, filing->table, row, ret) : NULL;
	}
}

/* A row can refer to one before it in its own chunk, so those ids are translated row by row. */
static void translate_own_ids(const struct filing *filing, const struct id_map *ids, void *row)
{
	const struct schema *schema = schema_of(filing->table);
	for (size_t i = 0; i < schema->field_count; i++) {
		uint32_t *id = (void *)((uint8_t *)row + schema->fields[i].offset);
		if (schema->fields[i].kind == FIELD_ID && schema->fields[i].target == filing->table)
			*id = id_map_row(ids, *id);
	}
}

static struct error *file_rows(const struct filing *filing, const struct payload_layout *layout)
{
	const struct schema *schema = schema_of(filing->table);
	struct id_map *ids = epoch_ids(filing->epoch, filing->table);
	struct row_context context = { .recording = filing->trace->recordings.count - 1,
				       .texts = &filing->trace->loader->texts,
				       .texts_are_fixed = !filing->growing };
	for (size_t i = payload_first_new_row(layout, ids->last_id); i < layout->row_count; i++) {
		union trace_row row;
		TRY_ALLOC(table_decoder_row(filing->decoder, schema, i, &context, &row));
		translate_own_ids(filing, ids, &row);
		uint32_t index = 0;
		TRY(file_row(filing, &row, &index));
		if (layout->first_id)
			TRY_ALLOC(id_map_add(ids, layout->first_id + i, index));
	}
	return NULL;
}

/* The same for stacks, which outnumber all other definitions by far. */
static struct error *file_stacks(const struct filing *filing, const struct payload_layout *layout)
{
	struct id_map *ids = &filing->epoch->ids[TRACE_STACKS];
	row_vector *stacks = trace_rows(filing->trace, TRACE_STACKS);
	const uint64_t *callers = filing->decoder->columns.values[STACK_COLUMN_CALLER];
	const uint64_t *frames = filing->decoder->columns.values[STACK_COLUMN_FRAME];
	for (size_t i = payload_first_new_row(layout, ids->last_id); i < layout->row_count; i++) {
		struct trace_stack row = { id_map_row(ids, callers[i]), (uint32_t)frames[i] };
		uint32_t index;
		TRY(merge_row(filing, stacks, &row, sizeof(row), &index));
		TRY_ALLOC(id_map_add(ids, layout->first_id + i, index));
	}
	return NULL;
}

static struct error *file_chunk(struct filing filing, const struct chunk *chunk)
{
	filing.table = chunk->table;
	const struct schema *schema = schema_of(filing.table);
	struct payload_layout layout;
	TRY(payload_layout_parse(chunk->payload, &layout));
	TRY(table_decoder_run(filing.decoder, schema, &layout, ALL_COLUMNS));
	TRY(epoch_translate(filing.epoch, schema, filing.table, filing.decoder));
	bool is_stacks = filing.table == TRACE_STACKS && layout.first_id;
	return is_stacks ? file_stacks(&filing, &layout) : file_rows(&filing, &layout);
}

struct error *definitions_load(struct trace *trace, struct epoch *epoch, const struct chunk *chunk)
{
	struct filing filing = { .trace = trace,
				 .growing = trace,
				 .epoch = epoch,
				 .decoder = &trace->loader->decoder,
				 .merges = epoch != trace->loader->epochs.items[0] };
	return file_chunk(filing, chunk);
}

struct error *definitions_find(const struct trace *trace, struct epoch *epoch,
			       const struct chunk *chunk, struct table_decoder *decoder)
{
	return file_chunk((struct filing){ .trace = trace, .epoch = epoch, .decoder = decoder },
			  chunk);
}
