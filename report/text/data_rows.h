/*
 * A plain table for programs, written once for both formats: CSV with a heading, or a JSON object
 * with "warnings" and an array of objects.
 */
#pragma once

#include "common/cli/csv.h"
#include "report/text/header.h"

struct data_rows {
	enum output_format format;
	struct csv_writer csv;
	struct json_writer json;
	/* The columns' names, and the one that comes next. */
	const char *const *names;
	size_t next;
};

/* Also prints the warnings on standard error. */
void data_rows_begin(struct data_rows *rows, enum output_format format, FILE *out,
		     const struct warnings *warnings);
void data_rows_end(struct data_rows *rows);

/* `names` ends with NULL. JSON can hold several tables, each under its `key`. */
void data_rows_begin_table(struct data_rows *rows, const char *key, const char *const *names);
void data_rows_end_table(struct data_rows *rows);

/* Each fills the next column. The last column ends its row. */
void data_rows_put_number(struct data_rows *rows, uint64_t value);
void data_rows_put_percent(struct data_rows *rows, double percent);
/* Unrounded. */
void data_rows_put_real(struct data_rows *rows, double value);
void data_rows_put_text(struct data_rows *rows, const char *text);
/* Empty in CSV, and null in JSON. */
void data_rows_put_unknown(struct data_rows *rows);
