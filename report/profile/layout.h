/*
 * How a report is laid out, in perf's words: the style of a call graph, the columns and their
 * order. Whoever asks in these words tends to have a script that reads the answer, so most of them
 * lead to the *plain* layout, which has perf's columns and starts every other line with `#`.
 */
#pragma once

#include "common/base/text.h"
#include "report/aggregate/sort_key.h"

enum tree_order {
	TREE_NONE,
	/* From the entry points down, and from the sampled functions up. */
	TREE_CALLER,
	TREE_CALLEE,
};

enum graph_style {
	/* One tree, with shares of the whole; and with shares of the function above. */
	GRAPH_TREE,
	GRAPH_FRACTAL,
	/* Each row's stacks, with a line for a function; and with a line for a stack. */
	GRAPH_FLAT,
	GRAPH_FOLDED,
};

enum graph_value {
	GRAPH_PERCENT,
	GRAPH_PERIOD,
	GRAPH_COUNT,
};

/* The value of -g. */
struct graph_choice {
	enum tree_order order;
	bool has_order;
	enum graph_style style;
	enum graph_value value;
	/* The first number is a limit in percent; a second is the most stacks to list for a row. */
	double numbers[2];
	size_t number_count;
};

/* Adds the words of a list such as "folded,0,caller,count". `text` may be NULL. */
MUST_CHECK struct error *graph_choice_parse(struct graph_choice *choice, const char *text);

static inline bool graph_lists_stacks(const struct graph_choice *choice)
{
	return choice->order && choice->style >= GRAPH_FLAT;
}

/* The share, period or count that a graph shows. */
struct short_text graph_value_text(const struct graph_choice *choice, uint64_t samples,
				   uint64_t period, uint64_t whole);

enum report_field {
	FIELD_TOTAL,
	FIELD_SELF,
	FIELD_SAMPLES,
	FIELD_PERIOD,
	/* A sort key's value is this plus the key's index. */
	FIELD_FIRST_KEY,
};

enum row_order {
	/* The histogram's own. */
	ROWS_HEAVIEST_FIRST,
	ROWS_BY_SELF,
	ROWS_BY_SAMPLES,
	ROWS_BY_FIRST_KEY,
};

struct report_layout {
	/* As the options give them. Each text may be NULL. */
	const char *fields;
	const char *separator;
	bool quiet;
	bool hierarchy;
	bool shows_samples;
	bool shows_period;

	/* Set by layout_choose_columns(). */
	enum report_field columns[FIELD_FIRST_KEY + MAX_SORT_KEYS];
	size_t column_count;
	enum row_order order;
};

static inline bool layout_is_plain(const struct report_layout *layout)
{
	return layout->fields || layout->separator || layout->quiet || layout->hierarchy ||
	       layout->shows_period;
}

/*
 * Works out the columns and the sort keys from `fields` and from --sort, which may be NULL. Either
 * list may name numbers such as `overhead`, and adds to the default if it starts with `+`.
 * Naming `overhead_children` sets `children`.
 */
MUST_CHECK struct error *layout_choose_columns(struct report_layout *layout, const char *sort,
					       const char *default_keys, bool *children,
					       struct sort_keys *ret);
