#include "common/cli/table.h"

#include <stdarg.h>

#include "common/cli/escape.h"
#include "common/cli/name_fold.h"

#define COLUMN_GAP 2
#define NARROWEST_FLEXIBLE 8
/* One very long name must not push every row's later columns far to the right. */
#define WIDEST_PADDING 60

void table_deinit(struct table *table)
{
	vector_deinit(&table->columns);
	vector_deinit(&table->cells);
	arena_deinit(&table->storage);
}

void table_add_column(struct table *table, const char *title, enum table_layout layout)
{
	struct table_column column = { .title = arena_strdup(&table->storage, title),
				       .layout = layout };
	table->failed |= !column.title || !vector_push(&table->columns, column);
}

void table_add_cell(struct table *table, enum style style, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	struct table_cell cell = { arena_vprintf(&table->storage, format, arguments), style };
	va_end(arguments);
	table->failed |= !cell.text || !vector_push(&table->cells, cell);
}

/* The last column holds the names that a reader came for, so it gets twice the room. */
static size_t weighed_width(const struct table *table, const struct table_column *column)
{
	if (column->layout != TABLE_FLEXIBLE ||
	    column->width <= MAX(table->narrowest, NARROWEST_FLEXIBLE))
		return 0;
	return column == vector_last(&table->columns) ? column->width : 2 * column->width;
}

size_t table_width(const struct table *table)
{
	size_t total = strlen(table->indent ?: "");
	vector_for_each(column, &table->columns)
		total += column->width + (column == table->columns.items ? 0 : COLUMN_GAP);
	return total;
}

/* Takes from the widest flexible column until the table fits. */
static void shrink(struct table *table, size_t available)
{
	vector_for_each(column, &table->columns) {
		if (column->layout == TABLE_FLEXIBLE)
			column->width = MIN(column->width, available);
	}
	for (size_t total = table_width(table); total > available; total--) {
		struct table_column *widest = table->columns.items;
		vector_for_each(column, &table->columns) {
			if (weighed_width(table, column) > weighed_width(table, widest))
				widest = column;
		}
		if (!weighed_width(table, widest))
			return;
		widest->width--;
	}
}

static void put_spaces(struct buffer *line, size_t count)
{
	uint8_t *spaces = buffer_extend(line, count);
	if (spaces)
		memset(spaces, ' ', count);
}

void table_put_line(const struct table *table, const struct terminal *terminal, size_t row,
		    struct buffer *line)
{
	const struct table_cell *cells =
		row == TABLE_HEADING ? NULL : table->cells.items + row * table->columns.count;
	buffer_put_text(line, table->indent ?: "");
	size_t owed = 0;
	for (size_t i = 0; i < table->columns.count; i++) {
		const struct table_column *column = &table->columns.items[i];
		struct table_cell cell =
			cells ? cells[i] : (struct table_cell){ column->title, STYLE_BOLD };
		size_t width = escape_width(cell.text);
		size_t padding = column->width - MIN(width, column->width);
		owed += column->layout == TABLE_RIGHT ? padding : 0;
		if (width) {
			put_spaces(line, owed);
			owed = 0;
			buffer_put_text(line,
					cell.style ? terminal_style(terminal, cell.style) : "");
			size_t room = terminal->width ? MIN(width, column->width) : width;
			padding += room - name_fit(line, cell.text, room);
			buffer_put_text(line,
					cell.style ? terminal_style(terminal, STYLE_PLAIN) : "");
		}
		owed += COLUMN_GAP + (column->layout == TABLE_RIGHT ? 0 : padding);
	}
}

struct error *table_lay_out(struct table *table, const struct terminal *terminal)
{
	TRY_ALLOC(!table->failed);
	for (size_t i = 0; i < table->columns.count; i++) {
		struct table_column *column = &table->columns.items[i];
		column->width = escape_width(column->title);
		for (size_t cell = i; cell < table->cells.count; cell += table->columns.count) {
			size_t width = escape_width(table->cells.items[cell].text);
			column->width = MAX(column->width, width);
		}
		if (!terminal->width && column->layout == TABLE_FLEXIBLE)
			column->width = MIN(column->width, WIDEST_PADDING);
	}
	if (terminal->width)
		shrink(table, terminal->width);
	return NULL;
}

struct error *table_print_heading(struct table *table, const struct terminal *terminal)
{
	TRY(table_lay_out(table, terminal));
	bool titled = false;
	vector_for_each(column, &table->columns)
		titled |= column->title[0] != 0;
	return titled ? table_print_row(table, terminal, TABLE_HEADING) : NULL;
}

struct error *table_print_row(const struct table *table, const struct terminal *terminal,
			      size_t row)
{
	AUTO_BUFFER struct buffer line = { 0 };
	table_put_line(table, terminal, row, &line);
	fprintf(terminal->out, "%s\n", buffer_text(&line));
	return buffer_check(&line);
}

struct error *table_print(struct table *table, const struct terminal *terminal)
{
	TRY(table_print_heading(table, terminal));
	size_t rows = table->columns.count ? table->cells.count / table->columns.count : 0;
	for (size_t row = 0; row < rows; row++)
		TRY(table_print_row(table, terminal, row));
	return NULL;
}
