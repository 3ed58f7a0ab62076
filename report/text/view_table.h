/*
 * A finished table as data: its columns, its cells as they are spelled, and the numbers behind them
 * for sorting. The web page and the terminal browser show any such table without knowing what it is
 * about. Add the columns, and then the cells row by row. A zeroed table is empty, and running out
 * of memory is reported by view_table_check().
 */
#pragma once

#include "report/input/time_range.h"
#include "report/warnings/list.h"

/* How wide a name may be in a finding. */
#define NAME_COLUMNS_IN_FINDING 60

enum view_column_kind {
	VIEW_TEXT,
	/* A function's or a type's name, whose template arguments may be folded. */
	VIEW_NAME,
	VIEW_NUMBER,
	/* A percentage, which can be drawn as a bar. */
	VIEW_SHARE,
};

struct view_column {
	/* As in CSV, or a sort key's name; and its heading. */
	const char *name;
	const char *title;
	enum view_column_kind kind;
};

struct view_cell {
	/* Not yet escaped. */
	const char *text;
	/* NaN in a column of text, and where the number is not known. */
	double number;
};

/* Everything here is optional. */
struct view_row {
	/* In a tree, by how many levels the last column is indented. */
	uint32_t depth;
	/* Its numbers rest on too few samples. */
	bool is_doubtful;
	/* The process, thread and time that the row is about, which choosing it selects. */
	uint32_t pid;
	uint32_t tid;
	struct time_range time;
};

struct view_table {
	/*
	 * These are borrowed. A word for programs, a heading, and the options that print the same.
	 */
	const char *name;
	const char *title;
	const char *options;
	/* How to read it, and what stands out in it, in a sentence each. Either may be NULL. */
	const char *note;
	const char *finding;
	VECTOR(struct view_column) columns;
	VECTOR(struct view_row) rows;
	VECTOR(struct view_cell) cells;
	/* What its text view would warn of. */
	struct warnings warnings;
	struct arena storage;
	bool failed;
};

void view_table_deinit(struct view_table *table);
#define AUTO_VIEW_TABLE AUTO(view_table_deinit)

MUST_CHECK struct error *view_table_check(const struct view_table *table);

/* Text that lasts as long as the table, such as its finding. Never NULL. */
PRINTF_LIKE(2) const char *view_table_printf(struct view_table *table, const char *format, ...);

/* Copies the name and the title. */
void view_table_add_column(struct view_table *table, const char *name, const char *title,
			   enum view_column_kind kind);
void view_table_add_row(struct view_table *table, struct view_row row);

/* Each fills the next column of the last row. */
PRINTF_LIKE(3)
void view_table_put(struct view_table *table, double number, const char *format, ...);
void view_table_put_text(struct view_table *table, const char *text);
void view_table_put_count(struct view_table *table, uint64_t count);
void view_table_put_duration(struct view_table *table, uint64_t time_ns);
void view_table_put_share(struct view_table *table, double percent);

static inline const struct view_cell *view_table_cell(const struct view_table *table, size_t row,
						      size_t column)
{
	return &table->cells.items[row * table->columns.count + column];
}
