#include "report/tui/table_pane.h"

#include <math.h>

#include "common/cli/table.h"

#define LEVEL_INDENT 2
/* It is better to scroll than to cut names down to nothing. */
#define NARROWEST_NAME 20
#define DEEPEST_INDENT 16
#define DOUBTFUL_NOTE "Rows with a ? rest on too few samples"

struct sorted_row {
	size_t index;
	double number;
};

typedef VECTOR(struct sorted_row) sorted_row_vector;

static bool holds_numbers(const struct view_column *column)
{
	return column->kind == VIEW_NUMBER || column->kind == VIEW_SHARE;
}

void table_view_sort_next(struct table_view *view)
{
	const struct view_table *table = view->table;
	do
		view->sorted_by = (view->sorted_by + 1) % (table->columns.count + 1);
	while (view->sorted_by && !holds_numbers(&table->columns.items[view->sorted_by - 1]));
}

static int compare_rows(const void *left, const void *right)
{
	const struct sorted_row *a = left, *b = right;
	return COMPARE(b->number, a->number) ?: COMPARE(a->index, b->index);
}

static struct error *order_rows(const struct table_view *view, sorted_row_vector *ret)
{
	for (size_t row = 0; row < view->table->rows.count; row++) {
		double number =
			view->sorted_by
				? view_table_cell(view->table, row, view->sorted_by - 1)->number
				: 0;
		TRY_ALLOC(vector_push(
			ret, (struct sorted_row){ row, isnan(number) ? -INFINITY : number }));
	}
	vector_sort(ret, compare_rows);
	return NULL;
}

static bool has_doubts(const struct view_table *table)
{
	vector_for_each(row, &table->rows) {
		if (row->is_doubtful)
			return true;
	}
	return false;
}

/* The column that says what a row is about: its function, if it has one. */
static uint32_t subject_column(const struct view_table *table)
{
	uint32_t index = 0;
	while (index + 1 < table->columns.count &&
	       strcmp(table->columns.items[index].name, "symbol") != 0 &&
	       strcmp(table->columns.items[index].name, "origin") != 0)
		index++;
	return index;
}

/* In a table that is too wide, the subject moves up behind the first column, and both stay. */
static struct error *choose_columns(const struct table_view *view, u32_vector *ret)
{
	uint32_t subject = view->is_too_wide ? subject_column(view->table) : 0;
	size_t skipped = view->is_too_wide ? 0 : view->scrolled;
	ret->count = 0;
	TRY_ALLOC(vector_push(ret, 0) && (!subject || vector_push(ret, subject)));
	for (uint32_t index = 1; index < view->table->columns.count; index++) {
		if (index != subject && skipped++ >= view->scrolled)
			TRY_ALLOC(vector_push(ret, index));
	}
	return NULL;
}

static void fill_table(const struct table_view *view, const sorted_row_vector *rows,
		       const u32_vector *columns, bool utf8, struct table *ret)
{
	const struct view_table *source = view->table;
	bool marks_doubts = has_doubts(source);
	if (marks_doubts)
		table_add_column(ret, "", TABLE_LEFT);
	vector_for_each(shown, columns) {
		const struct view_column *column = &source->columns.items[*shown];
		const char *mark = *shown + 1 != view->sorted_by ? "" : utf8 ? "↓" : "*";
		const char *title = arena_printf(&ret->storage, "%s%s", mark, column->title);
		ret->failed |= !title;
		table_add_column(ret, title ?: "",
				 holds_numbers(column) ? TABLE_RIGHT : TABLE_FLEXIBLE);
	}
	vector_for_each(sorted, rows) {
		const struct view_row *row = &source->rows.items[sorted->index];
		/* In another order, a row no longer stands under its parent. */
		int indent =
			view->sorted_by ? 0 : LEVEL_INDENT * (int)MIN(row->depth, DEEPEST_INDENT);
		if (marks_doubts)
			table_add_cell(ret, STYLE_PLAIN, "%s", row->is_doubtful ? "?" : "");
		vector_for_each(shown, columns)
			table_add_cell(ret, STYLE_PLAIN, "%*s%s",
				       *shown + 1 == source->columns.count ? indent : 0, "",
				       view_table_cell(source, sorted->index, *shown)->text);
	}
}

/* A search also finds what was cut or scrolled away. */
static struct error *add_line(const struct view_table *table, size_t index, const char *line,
			      struct pane *pane)
{
	AUTO_BUFFER struct buffer cells = { 0 };
	for (size_t i = 0; i < table->columns.count; i++)
		buffer_printf(&cells, "%s\n", view_table_cell(table, index, i)->text);
	TRY(buffer_check(&cells));
	return pane_add(pane, (struct pane_row){ .text = line,
						 .whole_text = buffer_text(&cells),
						 .style = table->rows.items[index].is_doubtful
								  ? STYLE_DIM
								  : STYLE_PLAIN,
						 .identity = index + 1,
						 .subject = index });
}

static struct error *add_note(const char *note, size_t width, struct pane *pane)
{
	if (!note)
		return NULL;
	TRY(pane_add_text(pane, STYLE_DIM, "", width));
	return pane_add_text(pane, STYLE_DIM, note, width);
}

/* Fills an empty table, and appends its heading. */
static struct error *lay_out(const struct table_view *view, const sorted_row_vector *rows,
			     const struct terminal *terminal, struct table *ret,
			     struct buffer *ret_heading)
{
	AUTO_VECTOR u32_vector columns = { 0 };
	TRY(choose_columns(view, &columns));
	ret->narrowest = MAX(NARROWEST_NAME, terminal->width / 4);
	fill_table(view, rows, &columns, terminal->utf8, ret);
	TRY(table_lay_out(ret, terminal));
	table_put_line(ret, terminal, TABLE_HEADING, ret_heading);
	return NULL;
}

struct error *table_view_list(struct table_view *view, size_t width, bool utf8, struct pane *ret)
{
	AUTO_VECTOR sorted_row_vector rows = { 0 };
	AUTO_TABLE struct table table = { 0 };
	AUTO_BUFFER struct buffer line = { 0 };
	const struct terminal terminal = { .width = width, .utf8 = utf8 };
	TRY(order_rows(view, &rows));
	view->is_too_wide = false;
	TRY(lay_out(view, &rows, &terminal, &table, &line));
	view->is_too_wide = table_width(&table) > width;
	if (view->is_too_wide) {
		table_deinit(&table);
		table = (struct table){ 0 };
		buffer_clear(&line);
		TRY(lay_out(view, &rows, &terminal, &table, &line));
	} else {
		view->scrolled = 0;
	}
	ret->kind = PANE_TABLE;
	TRY_ALLOC(ret->title = arena_strdup(&ret->storage, buffer_text(&line)));
	for (size_t i = 0; i < rows.count; i++) {
		buffer_clear(&line);
		table_put_line(&table, &terminal, i, &line);
		TRY(add_line(view->table, rows.items[i].index, buffer_text(&line), ret));
	}
	TRY(add_note(has_doubts(view->table) ? DOUBTFUL_NOTE : NULL, width, ret));
	TRY(add_note(view->table->note, width, ret));
	return buffer_check(&line);
}

struct error *table_view_describe(const struct table_view *view, size_t row, size_t width,
				  struct pane *ret)
{
	const struct view_table *table = view->table;
	*ret = (struct pane){ .kind = PANE_TEXT, .title = table->title };
	AUTO_BUFFER struct buffer text = { 0 };
	for (size_t i = 0; i < table->columns.count; i++) {
		const char *cell = view_table_cell(table, row, i)->text;
		if (*cell)
			buffer_printf(&text, "%s: %s\n", table->columns.items[i].title, cell);
	}
	TRY(buffer_check(&text));
	TRY(pane_add_text(ret, STYLE_PLAIN, buffer_text(&text), width));
	return add_note(table->rows.items[row].is_doubtful ? "This rests on too few samples" : NULL,
			width, ret);
}
