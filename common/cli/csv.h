/* Streams CSV as in RFC 4180. Start with `struct csv_writer csv = { .out = stream }`. */
#pragma once

#include "common/base/error.h"

struct csv_writer {
	FILE *out;
	/* NULL for a comma. */
	const char *separator;
	bool row_started;
};

/* Reads an option's value into a `const char *`. As in perf, the two characters \t are a tab. */
MUST_CHECK struct error *csv_parse_separator(void *separator, const char *value);

/*
 * Text is made safe as in escape.h and quoted where needed. If a spreadsheet would take it for
 * a formula, an apostrophe goes in front.
 */
void csv_put_text(struct csv_writer *csv, const char *text);
/* A number, written as formatted. */
PRINTF_LIKE(2) void csv_put_number(struct csv_writer *csv, const char *format, ...);
void csv_end_row(struct csv_writer *csv);
