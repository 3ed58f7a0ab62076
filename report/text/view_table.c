#include "report/text/view_table.h"

#include <assert.h>
#include <math.h>

#include "common/base/text.h"

void view_table_deinit(struct view_table *table)
{
	vector_deinit(&table->columns);
	vector_deinit(&table->rows);
	vector_deinit(&table->cells);
	warnings_deinit(&table->warnings);
	arena_deinit(&table->storage);
	*table = (struct view_table){ 0 };
}

struct error *view_table_check(const struct view_table *table)
{
	TRY_ALLOC(!table->failed);
	assert(table->cells.count == table->rows.count * table->columns.count);
	return NULL;
}

static const char *keep(struct view_table *table, const char *text)
{
	table->failed |= !text;
	return text ?: "";
}

const char *view_table_printf(struct view_table *table, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	const char *text = keep(table, arena_vprintf(&table->storage, format, arguments));
	va_end(arguments);
	return text;
}

void view_table_add_column(struct view_table *table, const char *name, const char *title,
			   enum view_column_kind kind)
{
	struct view_column column = { keep(table, arena_strdup(&table->storage, name)),
				      keep(table, arena_strdup(&table->storage, title)), kind };
	table->failed |= !vector_push(&table->columns, column);
}

void view_table_add_row(struct view_table *table, struct view_row row)
{
	table->failed |= !vector_push(&table->rows, row);
}

void view_table_put(struct view_table *table, double number, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	struct view_cell cell = { keep(table, arena_vprintf(&table->storage, format, arguments)),
				  number };
	va_end(arguments);
	table->failed |= !vector_push(&table->cells, cell);
}

void view_table_put_text(struct view_table *table, const char *text)
{
	view_table_put(table, NAN, "%s", text);
}

void view_table_put_count(struct view_table *table, uint64_t count)
{
	view_table_put(table, (double)count, "%s", text_of_count(count).text);
}

void view_table_put_duration(struct view_table *table, uint64_t time_ns)
{
	view_table_put(table, (double)time_ns, "%s", text_of_duration(time_ns).text);
}

void view_table_put_share(struct view_table *table, double percent)
{
	view_table_put(table, percent, "%.2f%%", percent);
}
