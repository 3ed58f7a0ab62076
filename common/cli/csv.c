#include "common/cli/csv.h"

#include <stdarg.h>

#include "common/base/text.h"
#include "common/cli/escape.h"

struct error *csv_parse_separator(void *separator, const char *value)
{
	*(const char **)separator = strcmp(value, "\\t") == 0 ? "\t" : value;
	return *value ? NULL : error_usage("the separator is empty");
}

static void begin_field(struct csv_writer *csv)
{
	if (csv->row_started)
		fputs(csv->separator ?: ",", csv->out);
	csv->row_started = true;
}

static bool looks_like_formula(const char *text)
{
	double number;
	text += strspn(text, " ");
	return *text && strchr("=+-@", *text) && !text_to_double(text, &number);
}

static bool needs_quotes(const struct csv_writer *csv, const char *text)
{
	if (csv->separator && strcmp(csv->separator, ",") != 0)
		return strstr(text, csv->separator) || strchr(text, '"');
	/* Spreadsheets in many countries split at semicolons. */
	return strpbrk(text, ",;\"");
}

void csv_put_text(struct csv_writer *csv, const char *text)
{
	begin_field(csv);
	const char *quote = needs_quotes(csv, text) ? "\"" : "";
	fprintf(csv->out, "%s%s", quote, looks_like_formula(text) ? "'" : "");
	(*quote ? escape_print_doubling_quotes : escape_print)(csv->out, text);
	fputs(quote, csv->out);
}

void csv_put_number(struct csv_writer *csv, const char *format, ...)
{
	begin_field(csv);
	va_list arguments;
	va_start(arguments, format);
	vfprintf(csv->out, format, arguments);
	va_end(arguments);
}

void csv_end_row(struct csv_writer *csv)
{
	putc('\n', csv->out);
	csv->row_started = false;
}
