#include "report/export/firefox_tables.h"

#define NONE (-1)
#define RESOURCE_LIBRARY 1

void firefox_tables_deinit(struct firefox_tables *tables)
{
	intern_table_deinit(&tables->strings);
	intern_table_deinit(&tables->resources);
	intern_table_deinit(&tables->functions);
	intern_table_deinit(&tables->frames);
	intern_table_deinit(&tables->stacks);
	map_deinit(&tables->converted);
	vector_deinit(&tables->frames_of_stack);
	vector_deinit(&tables->calls);
}

static struct error *add_key(struct intern_table *table, struct span key, int64_t *ret)
{
	uint32_t row;
	TRY_ALLOC(intern(table, key, &row));
	*ret = row;
	return NULL;
}

#define ADD_ROW(table, ret, ...) \
	add_key(table, span_of((int64_t[]){ __VA_ARGS__ }, sizeof((int64_t[]){ __VA_ARGS__ })), ret)

static struct error *add_string(struct firefox_tables *tables, const char *text, int64_t *ret)
{
	*ret = NONE;
	return text ? add_key(&tables->strings, span_of_string(text), ret) : NULL;
}

static enum firefox_category module_category(const struct trace *trace, uint32_t module)
{
	if (!module)
		return FIREFOX_OTHER;
	if (module_is_kernel(&trace->modules.items[module]))
		return FIREFOX_KERNEL;
	return trace->modules.items[module].kind == MODULE_ANONYMOUS ? FIREFOX_JIT : FIREFOX_USER;
}

/* Puts a call on top of `*stack`. `depth` counts the inlined calls since the real function. */
static struct error *push_call(struct firefox_tables *tables, const struct input *input,
			       const struct call *call, int64_t depth, int64_t *stack)
{
	const struct trace *trace = input->trace;
	uint32_t module = trace->frames.items[call->frame].module;
	int64_t name, file, function, frame, resource = NONE;
	if (module) {
		TRY(add_string(tables, module_name(trace, module), &name));
		TRY(ADD_ROW(&tables->resources, &resource, module - 1, name));
	}
	TRY(add_string(tables, input->symbolizer->functions.items[call->function].name, &name));
	const struct definition *definition = &tables->definitions->items[call->function];
	TRY(add_string(tables, definition->file, &file));
	TRY(ADD_ROW(&tables->functions, &function, name, resource, file));
	int64_t category = module_category(trace, module);
	/* The source view would show a line of another file as a line of the function's. */
	int64_t line = call->line && call->file == definition->file ? (int64_t)call->line : NONE;
	TRY(ADD_ROW(&tables->frames, &frame, function, category, line, depth));
	return ADD_ROW(&tables->stacks, stack, *stack, frame, category);
}

static struct error *add_cut_root(struct firefox_tables *tables, int64_t *ret)
{
	int64_t name, function, frame;
	TRY(add_string(tables, CUT_STACK_NAME, &name));
	TRY(ADD_ROW(&tables->functions, &function, name, NONE, NONE));
	TRY(ADD_ROW(&tables->frames, &frame, function, FIREFOX_OTHER, NONE, 0));
	return ADD_ROW(&tables->stacks, ret, NONE, frame, FIREFOX_OTHER);
}

struct error *firefox_tables_add_stack(struct firefox_tables *tables, const struct input *input,
				       uint32_t stack, bool is_cut, uint32_t *ret)
{
	uint64_t *converted = map_slot(&tables->converted, map_pair(is_cut, stack));
	TRY_ALLOC(converted);
	if (!*converted) {
		TRY_ALLOC(input_expand_stack(input, stack, false, &tables->frames_of_stack));
		tables->calls.count = 0;
		vector_for_each(real, &tables->frames_of_stack)
			TRY_ALLOC(export_expand_frame(input, real->frame, &tables->calls));
		int64_t row = NONE, depth = 0;
		if (is_cut)
			TRY(add_cut_root(tables, &row));
		for (size_t i = tables->calls.count; i-- > 0;) {
			depth = tables->calls.items[i].inlined ? depth + 1 : 0;
			TRY(push_call(tables, input, &tables->calls.items[i], depth, &row));
		}
		*converted = row + 1;
	}
	*ret = *converted - 1;
	return NULL;
}

struct column {
	const char *name;
	enum {
		STORED,
		STORED_OR_NULL,
		CONSTANT,
		ALL_NULL,
		ALL_FALSE
	} kind;
	/* The index in a row, or the constant. */
	int value;
};

static void write_cell(struct json_writer *json, const struct column *column, struct span row)
{
	bool is_stored = column->kind == STORED || column->kind == STORED_OR_NULL;
	int64_t value = is_stored ? (int64_t)span_u64_at(row, column->value) : column->value;
	if (column->kind == ALL_FALSE)
		json_put_bool(json, NULL, false);
	else if (column->kind == ALL_NULL || (column->kind == STORED_OR_NULL && value == NONE))
		json_put_null(json, NULL);
	else
		json_put_i64(json, NULL, value);
}

/* `columns` ends with a NULL name. */
static void write_table(struct json_writer *json, const char *name,
			const struct intern_table *table, const struct column *columns)
{
	json_begin_object(json, name);
	json_put_u64(json, "length", table->keys.count);
	for (const struct column *column = columns; column->name; column++) {
		json_begin_array(json, column->name);
		vector_for_each(row, &table->keys)
			write_cell(json, column, *row);
		json_end_array(json);
	}
	json_end_object(json);
}

static const struct column stack_columns[] = {
	{ "prefix", STORED_OR_NULL, 0 }, { "frame", STORED, 1 }, { "category", STORED, 2 },
	{ "subcategory", CONSTANT, 0 },	 { NULL, 0, 0 },
};

/* Frames have no address, so that the profiler never tries to name them again. */
static const struct column frame_columns[] = {
	{ "func", STORED, 0 },
	{ "category", STORED, 1 },
	{ "line", STORED_OR_NULL, 2 },
	{ "inlineDepth", STORED, 3 },
	{ "address", CONSTANT, NONE },
	{ "subcategory", CONSTANT, 0 },
	{ "nativeSymbol", ALL_NULL, 0 },
	{ "innerWindowID", CONSTANT, 0 },
	{ "implementation", ALL_NULL, 0 },
	{ "column", ALL_NULL, 0 },
	{ NULL, 0, 0 },
};

static const struct column function_columns[] = {
	{ "name", STORED, 0 },
	{ "resource", STORED, 1 },
	{ "fileName", STORED_OR_NULL, 2 },
	{ "isJS", ALL_FALSE, 0 },
	{ "relevantForJS", ALL_FALSE, 0 },
	{ "lineNumber", ALL_NULL, 0 },
	{ "columnNumber", ALL_NULL, 0 },
	{ NULL, 0, 0 },
};

static const struct column resource_columns[] = {
	{ "lib", STORED, 0 },	 { "name", STORED, 1 },
	{ "host", ALL_NULL, 0 }, { "type", CONSTANT, RESOURCE_LIBRARY },
	{ NULL, 0, 0 },
};

static const struct column symbol_columns[] = {
	{ "libIndex", ALL_NULL, 0 },
	{ "address", ALL_NULL, 0 },
	{ "name", ALL_NULL, 0 },
	{ "functionSize", ALL_NULL, 0 },
	{ NULL, 0, 0 },
};

static const struct column marker_columns[] = {
	{ "name", ALL_NULL, 0 },
	{ "data", ALL_NULL, 0 },
	{ "startTime", ALL_NULL, 0 },
	{ "endTime", ALL_NULL, 0 },
	{ "phase", ALL_NULL, 0 },
	{ "category", ALL_NULL, 0 },
	{ NULL, 0, 0 },
};

void firefox_tables_write(const struct firefox_tables *tables, struct json_writer *json)
{
	const struct intern_table empty = { 0 };
	write_table(json, "stackTable", &tables->stacks, stack_columns);
	write_table(json, "frameTable", &tables->frames, frame_columns);
	write_table(json, "funcTable", &tables->functions, function_columns);
	write_table(json, "resourceTable", &tables->resources, resource_columns);
	write_table(json, "nativeSymbols", &empty, symbol_columns);
	write_table(json, "markers", &empty, marker_columns);
	json_begin_array(json, "stringArray");
	for (uint32_t id = 0; id < tables->strings.keys.count; id++)
		json_put_string(json, NULL, intern_text(&tables->strings, id));
	json_end_array(json);
}
