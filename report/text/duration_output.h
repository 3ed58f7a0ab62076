/* Prints a table of durations, and the longest single ones, in any format. */
#pragma once

#include "report/aggregate/duration_table.h"
#include "report/text/header.h"
#include "report/text/view_table.h"

struct duration_output {
	const struct duration_table *table;
	const struct trace *trace;
	const struct terminal *terminal;
	/* What was measured, in the plural: "waits". It is also the table's key in JSON. */
	const char *subject;
	/*
	 * Hides the rows with a smaller share of the total. If it is negative, text shows a page.
	 */
	double percent_limit;
	/* Text leaves out the keys that have no value in any row. */
	bool hides_empty_keys;
	/* They contain each other, as calls do, so text shows no shares of their sum. */
	bool are_nested;
};

MUST_CHECK struct error *duration_print_text(const struct duration_output *output);
MUST_CHECK struct error *duration_print_data(const struct duration_output *output,
					     enum output_format format,
					     const struct warnings *warnings);

/* Each adds columns and rows to a table that has none. Neither uses the terminal or the limit. */
void duration_tabulate(const struct duration_output *output, struct view_table *table);
MUST_CHECK struct error *duration_tabulate_longest(const struct duration_output *output,
						   struct view_table *table);

/* How many rows such a table has without --percent-limit. */
#define ROWS_OF_A_PAGE 40

/* The line under any table that shows only its first rows. */
void print_hidden_rows(FILE *out, uint64_t count, double percent);
