#include "format/ingest/managed_functions.h"

#include "common/base/cursor.h"
#include "common/base/text.h"

/* A program can go on making up functions for ever. */
#define MOST_NAME_BYTES (64 * MIB)

void managed_functions_deinit(struct managed_functions *table)
{
	intern_table_deinit(&table->functions);
	intern_table_deinit(&table->files);
	vector_deinit(&table->ids);
	vector_deinit(&table->module_ids);
	buffer_deinit(&table->key);
}

void managed_functions_forget_ids(struct managed_functions *table)
{
	table->ids.count = table->module_ids.count = 0;
}

static struct error *find_or_add(const struct managed_functions *table, struct intern_table *keys,
				 struct span key, uint32_t *ret)
{
	if (table->functions.storage.size + table->files.storage.size < MOST_NAME_BYTES)
		TRY_ALLOC(intern(keys, key, ret));
	else if (!intern_find(keys, key, ret))
		*ret = TRACE_NONE;
	return NULL;
}

struct error *managed_functions_number(struct managed_functions *table,
				       const struct trace_function *function, uint32_t *ret)
{
	TRY(find_or_add(table, &table->files, span_of_string(function->file), ret));
	if (*ret == TRACE_NONE)
		return NULL;
	buffer_clear(&table->key);
	buffer_put_u32(&table->key, *ret);
	buffer_put_u32(&table->key, function->first_line);
	buffer_put_text(&table->key, function->name);
	TRY(buffer_check(&table->key));
	return find_or_add(table, &table->functions, buffer_span(&table->key), ret);
}

static struct error *write_rows(struct managed_functions *table, uint32_t number,
				struct trace_writer *writer, struct managed_ids *ret)
{
	struct cursor key = cursor_of(table->functions.keys.items[number]);
	uint32_t file = cursor_u32(&key);
	struct trace_function function = { .file = intern_text(&table->files, file),
					   .first_line = cursor_u32(&key) };
	function.name = intern_text(&table->functions, number) + key.position;
	TRY_ALLOC(vector_resize(&table->module_ids, table->files.keys.count));
	struct trace_module module = { .kind = MODULE_MANAGED,
				       .path = function.file,
				       .name = text_base_name(function.file) };
	if (!table->module_ids.items[file])
		TRY(trace_writer_add(writer, TRACE_MODULES, &module,
				     &table->module_ids.items[file]));
	ret->module = table->module_ids.items[file];
	return trace_writer_add(writer, TRACE_FUNCTIONS, &function, &ret->function);
}

struct error *managed_functions_ids(struct managed_functions *table, uint32_t number,
				    struct trace_writer *writer, struct managed_ids *ret)
{
	if (number >= table->ids.count)
		TRY_ALLOC(vector_resize(&table->ids, table->functions.keys.count));
	if (!table->ids.items[number].function)
		TRY(write_rows(table, number, writer, &table->ids.items[number]));
	*ret = table->ids.items[number];
	return NULL;
}
