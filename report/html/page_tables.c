/* Writes another view's table as the JSON that page/extra-tables.js reads. */
#include "report/html/page_data.h"

/* The text view has the rest. */
#define MOST_ROWS 20000

static const char *const kind_names[] = {
	[VIEW_TEXT] = "text",
	[VIEW_NAME] = "name",
	[VIEW_NUMBER] = "number",
	[VIEW_SHARE] = "share",
};

static struct error *put_columns(const struct view_table *table, struct json_writer *json)
{
	json_begin_array(json, "columns");
	vector_for_each(column, &table->columns) {
		json_begin_object(json, NULL);
		json_put_string(json, "name", column->name);
		TRY(page_put_text(json, "title", column->title, false));
		json_put_string(json, "kind", kind_names[column->kind]);
		json_end_object(json);
	}
	json_end_array(json);
	return NULL;
}

static void put_links(const struct page *page, const struct view_row *row, struct json_writer *json)
{
	if (row->depth)
		json_put_u64(json, "depth", row->depth);
	if (row->is_doubtful)
		json_put_bool(json, "isDoubtful", true);
	if (row->pid)
		json_put_u64(json, "pid", row->pid);
	if (row->tid)
		json_put_u64(json, "tid", row->tid);
	if (!row->time.end_ns)
		return;
	json_begin_array(json, "time");
	json_put_u64(json, NULL, page_time(page, row->time.start_ns));
	json_put_u64(json, NULL, page_time(page, row->time.end_ns));
	json_end_array(json);
}

static struct error *put_row(const struct page *page, const struct view_table *table, size_t row,
			     struct json_writer *json)
{
	json_begin_object(json, NULL);
	put_links(page, &table->rows.items[row], json);
	json_begin_array(json, "texts");
	for (size_t column = 0; column < table->columns.count; column++) {
		const char *text = view_table_cell(table, row, column)->text;
		if (table->columns.items[column].kind == VIEW_NAME)
			TRY(page_put_name(json, NULL, text));
		else
			TRY(page_put_text(json, NULL, text, false));
	}
	json_end_array(json);
	json_begin_array(json, "numbers");
	for (size_t column = 0; column < table->columns.count; column++)
		json_put_double(json, NULL, view_table_cell(table, row, column)->number);
	json_end_array(json);
	json_end_object(json);
	return NULL;
}

static struct error *put_warnings(const struct view_table *table, const struct warnings *known,
				  bool routine, struct json_writer *json)
{
	json_begin_array(json, routine ? "remarks" : "warnings");
	vector_for_each(warning, &table->warnings.all) {
		if (warning->is_routine == routine && !warnings_find(known, warning->text))
			TRY(page_put_text(json, NULL, warning->text, true));
	}
	json_end_array(json);
	return NULL;
}

struct error *page_put_table(const struct page *page, const struct view_table *table,
			     const struct warnings *known, struct json_writer *json)
{
	json_begin_object(json, NULL);
	json_put_string(json, "name", table->name);
	json_put_string(json, "title", table->title);
	json_put_string(json, "options", table->options);
	TRY(page_put_text(json, "note", table->note ?: "", false));
	TRY(page_put_text(json, "finding", table->finding ?: "", false));
	TRY(put_warnings(table, known, false, json));
	TRY(put_warnings(table, known, true, json));
	TRY(put_columns(table, json));
	json_put_u64(json, "rowCount", table->rows.count);
	json_begin_array(json, "rows");
	for (size_t row = 0; row < MIN(table->rows.count, MOST_ROWS); row++)
		TRY(put_row(page, table, row, json));
	json_end_array(json);
	json_end_object(json);
	return NULL;
}
