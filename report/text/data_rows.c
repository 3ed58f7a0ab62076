#include "report/text/data_rows.h"

#include <inttypes.h>

void data_rows_begin(struct data_rows *rows, enum output_format format, FILE *out,
		     const struct warnings *warnings)
{
	*rows = (struct data_rows){ .format = format,
				    .csv.out = out,
				    .json = { .out = out, .line_depth = 2 } };
	warnings_print(warnings);
	if (format != FORMAT_JSON)
		return;
	json_begin_object(&rows->json, NULL);
	warnings_put_json(warnings, &rows->json);
}

void data_rows_end(struct data_rows *rows)
{
	if (rows->format == FORMAT_JSON)
		json_end_object(&rows->json);
}

void data_rows_begin_table(struct data_rows *rows, const char *key, const char *const *names)
{
	rows->names = names;
	if (rows->format == FORMAT_JSON)
		return json_begin_array(&rows->json, key);
	for (; *names; names++)
		csv_put_text(&rows->csv, *names);
	csv_end_row(&rows->csv);
}

void data_rows_end_table(struct data_rows *rows)
{
	if (rows->format == FORMAT_JSON)
		json_end_array(&rows->json);
}

/* Returns the cell's name. */
static const char *begin_json_cell(struct data_rows *rows)
{
	if (!rows->next)
		json_begin_object(&rows->json, NULL);
	return rows->names[rows->next];
}

static void end_cell(struct data_rows *rows)
{
	if (rows->names[++rows->next])
		return;
	rows->next = 0;
	if (rows->format == FORMAT_JSON)
		json_end_object(&rows->json);
	else
		csv_end_row(&rows->csv);
}

void data_rows_put_number(struct data_rows *rows, uint64_t value)
{
	if (rows->format == FORMAT_JSON)
		json_put_u64(&rows->json, begin_json_cell(rows), value);
	else
		csv_put_number(&rows->csv, "%" PRIu64, value);
	end_cell(rows);
}

void data_rows_put_percent(struct data_rows *rows, double percent)
{
	if (rows->format == FORMAT_JSON)
		json_put_double(&rows->json, begin_json_cell(rows), percent);
	else
		csv_put_number(&rows->csv, "%.4f", percent);
	end_cell(rows);
}

void data_rows_put_real(struct data_rows *rows, double value)
{
	if (rows->format == FORMAT_JSON)
		json_put_double(&rows->json, begin_json_cell(rows), value);
	else
		csv_put_number(&rows->csv, "%.12g", value);
	end_cell(rows);
}

void data_rows_put_text(struct data_rows *rows, const char *text)
{
	if (rows->format == FORMAT_JSON)
		json_put_string(&rows->json, begin_json_cell(rows), text);
	else
		csv_put_text(&rows->csv, text ?: "");
	end_cell(rows);
}

void data_rows_put_unknown(struct data_rows *rows)
{
	data_rows_put_text(rows, NULL);
}
