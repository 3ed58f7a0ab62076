/*
 * Aligned text tables. Add the columns, then the cells row by row. Cells are made safe as in
 * escape.h, and on a terminal the flexible columns are shortened as in name_fold.h. A zeroed table
 * is empty, and running out of memory is reported when it is printed.
 */
#pragma once

#include "common/base/arena.h"
#include "common/base/buffer.h"
#include "common/base/vector.h"
#include "common/cli/terminal.h"

enum table_layout {
	TABLE_LEFT,
	TABLE_RIGHT,
	/* Left-aligned, and may be cut. */
	TABLE_FLEXIBLE,
};

struct table_column {
	const char *title;
	enum table_layout layout;
	size_t width;
};

struct table_cell {
	const char *text;
	enum style style;
};

struct table {
	/* Printed before each line. May be NULL. */
	const char *indent;
	/* No flexible column is made narrower than this, even if the table then does not fit. */
	size_t narrowest;
	VECTOR(struct table_column) columns;
	VECTOR(struct table_cell) cells;
	struct arena storage;
	bool failed;
};

void table_deinit(struct table *table);
#define AUTO_TABLE AUTO(table_deinit)

/* If every title is empty, the table has no heading. */
void table_add_column(struct table *table, const char *title, enum table_layout layout);
PRINTF_LIKE(3) void table_add_cell(struct table *table, enum style style, const char *format, ...);

MUST_CHECK struct error *table_print(struct table *table, const struct terminal *terminal);

/* For printing other lines between the rows: lay out, which prints the heading, then each row. */
MUST_CHECK struct error *table_print_heading(struct table *table, const struct terminal *terminal);
MUST_CHECK struct error *table_print_row(const struct table *table, const struct terminal *terminal,
					 size_t row);

/* For showing it elsewhere: lay out, and then append each line, without its end. */
#define TABLE_HEADING SIZE_MAX
MUST_CHECK struct error *table_lay_out(struct table *table, const struct terminal *terminal);
size_t table_width(const struct table *table);
void table_put_line(const struct table *table, const struct terminal *terminal, size_t row,
		    struct buffer *line);
