/* Files a loaded row in its array, merging the events and modules that are the same. */
#include "format/trace/loader.h"

#define UNKNOWN "[unknown]"

/* The vector of a table's rows, whatever their type. */
typedef struct __attribute__((may_alias)) {
	uint8_t *items;
	size_t count;
	size_t capacity;
} row_vector;

static row_vector *rows_of(struct trace *trace, const struct schema *schema)
{
	return (row_vector *)((uint8_t *)trace + schema->vector_offset);
}

static struct error *append(struct trace *trace, enum trace_table table, const void *row,
			    uint32_t *ret)
{
	const struct schema *schema = schema_of(table);
	row_vector *rows = rows_of(trace, schema);
	TRY_ALLOC(rows->count < rows->capacity ||
		  vector_grow(&rows->items, &rows->capacity, rows->count + 1, schema->row_size));
	memcpy(rows->items + rows->count * schema->row_size, row, schema->row_size);
	*ret = (uint32_t)rows->count++;
	return NULL;
}

static struct error *append_empty_row(struct trace *trace, enum trace_table table)
{
	const struct schema *schema = schema_of(table);
	union trace_row row = { 0 };
	for (size_t i = 0; i < schema->field_count; i++) {
		if (schema->fields[i].kind == FIELD_TEXT)
			*(const char **)(row.bytes + schema->fields[i].offset) = "";
	}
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
			free(rows_of(trace, schema_of(table))->items);
	}
	vector_deinit(&trace->totals);
}

static struct error *index_of_key(struct intern_table *keys, const struct buffer *key,
				  uint32_t *ret)
{
	TRY(buffer_check(key));
	TRY_ALLOC(intern(keys, buffer_span(key), ret));
	++*ret;
	return NULL;
}

/* Two events of one name stay apart within a recording: its second pairs with another's second. */
static struct error *add_event(struct trace *trace, const struct trace_event *event, uint32_t *ret)
{
	struct trace_loader *loader = trace->loader;
	uint32_t name;
	TRY_ALLOC(intern(&loader->event_names, span_of_string(event->name), &name) &&
		  vector_resize(&loader->event_name_uses, loader->event_names.keys.count));
	AUTO_BUFFER struct buffer key = { 0 };
	buffer_put_u32(&key, name);
	buffer_put_u32(&key, loader->event_name_uses.items[name]++);
	TRY(index_of_key(&loader->event_keys, &key, ret));
	if (*ret == trace->events.count)
		TRY_ALLOC(vector_add(&trace->totals) && vector_push(&trace->events, *event));
	return NULL;
}

static struct error *add_module(struct trace *trace, struct trace_module module, uint32_t *ret)
{
	module.identity = identity_of(module.identity.kind,
				      span_of(module.identity.bytes, module.identity.size));
	AUTO_BUFFER struct buffer key = { 0 };
	buffer_put_u32(&key, module.kind);
	buffer_put(&key, &module.identity, sizeof(module.identity));
	/* Runtime addresses, and files that cannot be told apart, hold for one recording only. */
	if (module.kind != MODULE_MANAGED &&
	    (!module_has_file_offsets(&module) || module.identity.kind == IDENTITY_NONE)) {
		buffer_put_u32(&key, module.recording);
		buffer_put_u64(&key, module.serial);
	}
	buffer_put_text(&key, module.path);
	TRY(index_of_key(&trace->loader->module_keys, &key, ret));
	if (*ret == trace->modules.count)
		TRY_ALLOC(vector_push(&trace->modules, module));
	trace->modules.items[*ret].flags |= module.flags;
	return NULL;
}

static struct error *add_mapping(struct trace *trace, const struct trace_mapping *mapping)
{
	struct trace_loader *loader = trace->loader;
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

static void add_tally(struct trace *trace, const struct trace_tally *tally)
{
	if (tally->kind < TALLY_KIND_COUNT)
		trace->totals.items[tally->event].of[tally->kind] += tally->amount;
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

struct error *definitions_add(struct trace *trace, enum trace_table table, const void *row,
			      uint32_t *ret)
{
	if (schema_of(table)->flags & TABLE_SORTED) {
		/* What a lost module held is dropped, or it could name another lost one's frames.
		 */
		const uint32_t *module = row;
		if (!*module)
			return NULL;
		trace->loader->needs_sorting = true;
	}
	switch (table) {
	case TRACE_FEATURES:
		return check_feature(row);
	case TRACE_EVENTS:
		return add_event(trace, row, ret);
	case TRACE_TALLIES:
		add_tally(trace, row);
		return NULL;
	case TRACE_MODULES:
		return add_module(trace, *(const struct trace_module *)row, ret);
	case TRACE_MAPPINGS:
		return add_mapping(trace, row);
	default:
		return schema_of(table)->vector_offset ? append(trace, table, row, ret) : NULL;
	}
}
