/* A view_table as a pane of lines, laid out for one width. It knows nothing of the terminal. */
#pragma once

#include "report/text/view_table.h"
#include "report/tui/pane.h"

/* How a table is being looked at. Set `table`, and leave the rest zeroed. */
struct table_view {
	const struct view_table *table;
	/* One more than the column that orders the rows, or 0 for the table's own order. */
	size_t sorted_by;
	/* How many columns have been scrolled away, which only a table that is too wide has. */
	size_t scrolled;
	bool is_too_wide;
};

/* Goes on to the next column of numbers, and after the last to the table's own order. */
void table_view_sort_next(struct table_view *view);

/* Each fills an empty pane. A row's subject is its index in the table. */
MUST_CHECK struct error *table_view_list(struct table_view *view, size_t width, bool utf8,
					 struct pane *ret);
/* Every cell of one row, uncut. */
MUST_CHECK struct error *table_view_describe(const struct table_view *view, size_t row,
					     size_t width, struct pane *ret);
