/* The parts that the text views share: what was recorded, the warnings, and the output formats. */
#pragma once

#include "common/cli/table.h"
#include "common/cli/wording.h"
#include "report/warnings/warnings.h"

enum output_format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_CSV,
};

/* The choices of --format, with and without CSV. */
extern const char *const table_formats[];
extern const char *const record_formats[];

/* Prints text from a trace, made safe, in a style. */
void print_styled(const struct terminal *terminal, enum style style, const char *text);

/* One line: what was recorded, for how long, where and when. */
MUST_CHECK struct error *header_print(const struct terminal *terminal, const struct input *input);
/* The routine ones come first, as plain lines that continue the header. */
MUST_CHECK struct error *header_print_warnings(const struct terminal *terminal,
					       const struct warnings *warnings);

/* Prints " (with --comm cc1)" if a filter is given, and ends the line. */
MUST_CHECK struct error *print_filter_and_newline(const struct input *input, FILE *out);

/* When a recording began, as "2026-01-31 12:00:00 UTC", or empty if it does not say. */
struct short_text recording_date(const struct trace *trace, uint32_t recording,
				 struct time_range span);

/* An event's name, or "[unknown]". */
const char *event_name(const struct trace *trace, uint32_t event);

/* A share is coloured by its size. */
enum style style_of_share(double percent);
void table_add_share(struct table *table, double percent);

#define BAR_COLUMNS 10

/* A bar that fills this fraction of its columns. */
struct short_text text_of_bar(double fraction, bool utf8);

/* Appends "3 traces from 2 hosts, START to END". */
void extent_describe(const struct extent *extent, struct buffer *details);
