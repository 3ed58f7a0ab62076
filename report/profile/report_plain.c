/* The report with perf's columns, for scripts: see layout.h. Warnings go to standard error. */
#include <inttypes.h>

#include "common/cli/csv.h"
#include "common/cli/escape.h"
#include "report/profile/hierarchy.h"
#include "report/profile/report.h"

#define LEVEL_INDENT 2

struct plain_table {
	const struct report *report;
	const struct event_report *section;
	const struct report_layout *layout;
	struct table table;
	/* What each row of the table shows. */
	hierarchy_vector rows;
};

static void plain_table_deinit(struct plain_table *plain)
{
	table_deinit(&plain->table);
	vector_deinit(&plain->rows);
}

static void add_column(struct plain_table *plain, const char *title, enum table_layout layout)
{
	table_add_column(&plain->table, plain->layout->quiet ? "" : title, layout);
}

/* In a hierarchy, all keys share the column of the first. */
static void add_key_column(struct plain_table *plain, size_t index)
{
	const struct sort_keys *keys = &plain->section->histogram.keys;
	AUTO_BUFFER struct buffer title = { 0 };
	for (size_t i = index; i < (plain->layout->hierarchy ? keys->count : index + 1); i++)
		buffer_printf(&title, "%s%s", i > index ? " / " : "", sort_key_title(keys, i));
	if (!plain->layout->hierarchy || !index)
		add_column(plain, buffer_text(&title), TABLE_FLEXIBLE);
	plain->table.failed |= title.failed;
}

static void add_columns(struct plain_table *plain)
{
	const char *titles[] = { "Children", plain->report->options->children ? "Self" : "Overhead",
				 "Samples", "Period" };
	for (size_t i = 0; i < plain->layout->column_count; i++) {
		enum report_field field = plain->layout->columns[i];
		if (field >= FIELD_FIRST_KEY)
			add_key_column(plain, field - FIELD_FIRST_KEY);
		else
			add_column(plain, titles[field], TABLE_RIGHT);
		if (field != FIELD_SELF)
			continue;
		vector_for_each(member, &plain->section->histogram.members)
			add_column(plain, event_name(plain->report->input->trace, *member),
				   TABLE_RIGHT);
	}
}

static void add_self(struct plain_table *plain, const struct histogram_row *row)
{
	const u32_vector *members = &plain->section->histogram.members;
	table_add_share(&plain->table, percent_of(row->period, plain->section->whole));
	for (size_t i = 0; i < members->count; i++)
		table_add_share(&plain->table,
				percent_of(row->member_periods[i],
					   report_whole(plain->report, members->items[i])));
}

static void add_cells(struct plain_table *plain, const struct hierarchy_row *shown)
{
	struct table *table = &plain->table;
	const struct histogram_row *row = &shown->sum;
	for (size_t i = 0; i < plain->layout->column_count; i++) {
		enum report_field field = plain->layout->columns[i];
		if (field == FIELD_TOTAL)
			table_add_share(table,
					percent_of(row->total_period, plain->section->whole));
		else if (field == FIELD_SELF)
			add_self(plain, row);
		else if (field < FIELD_FIRST_KEY)
			table_add_cell(table, STYLE_PLAIN, "%" PRIu64,
				       field == FIELD_SAMPLES ? row->samples : row->period);
		else if (!plain->layout->hierarchy)
			table_add_cell(table, STYLE_PLAIN, "%s",
				       row->values[field - FIELD_FIRST_KEY]);
		else if (field == FIELD_FIRST_KEY)
			table_add_cell(table, STYLE_PLAIN, "%*s%s",
				       (int)shown->level * LEVEL_INDENT, "",
				       row->values[shown->level]);
	}
}

static struct error *choose_rows(struct plain_table *plain)
{
	const struct histogram *histogram = &plain->section->histogram;
	if (plain->layout->hierarchy) {
		TRY(hierarchy_make(histogram, &plain->rows));
	} else {
		vector_for_each(row, &histogram->rows)
			TRY_ALLOC(vector_push(&plain->rows, (struct hierarchy_row){ .sum = *row }));
	}
	size_t kept = 0;
	vector_for_each(row, &plain->rows) {
		if (report_shows(plain->report, plain->section, row->sum.total_period))
			plain->rows.items[kept++] = *row;
	}
	plain->rows.count = kept;
	return NULL;
}

/* `cells` is NULL for the heading. */
static void print_separated(const struct plain_table *plain, const struct table_cell *cells,
			    FILE *out)
{
	struct csv_writer csv = { .out = out, .separator = plain->layout->separator };
	fputs(cells ? "" : "# ", out);
	for (size_t i = 0; i < plain->table.columns.count; i++)
		csv_put_text(&csv, cells ? cells[i].text : plain->table.columns.items[i].title);
	csv_end_row(&csv);
}

static struct error *print_table(const struct report *report, const struct event_report *section,
				 const struct terminal *terminal)
{
	const struct report_layout *layout = &report->options->layout;
	AUTO(plain_table_deinit)
	struct plain_table plain = { report, section, layout, .table.indent = "# " };
	struct table *table = &plain.table;
	TRY(choose_rows(&plain));
	add_columns(&plain);
	vector_for_each(row, &plain.rows)
		add_cells(&plain, row);
	TRY_ALLOC(!table->failed);
	if (!layout->separator)
		TRY(table_print_heading(table, terminal));
	else if (!layout->quiet)
		print_separated(&plain, NULL, terminal->out);
	table->indent = "  ";
	for (size_t i = 0; i < plain.rows.count; i++) {
		if (layout->separator)
			print_separated(&plain, table->cells.items + i * table->columns.count,
					terminal->out);
		else
			TRY(table_print_row(table, terminal, i));
		if (graph_lists_stacks(&report->options->graph))
			TRY(report_print_stacks(report, section, &plain.rows.items[i].sum,
						terminal));
	}
	return NULL;
}

static void print_summary(const struct report *report, const struct event_report *section,
			  FILE *out)
{
	fprintf(out, "# Samples: %" PRIu64 " of event '", section->sum->samples);
	escape_print(out, event_name(report->input->trace, section->event));
	fprintf(out, "'\n# Event count (approx.): %" PRIu64 "\n", section->sum->period);
	if (report->options->percent_limit > 0)
		fprintf(out, "# What is below %g%% is left out\n", report->options->percent_limit);
	fputs("#\n", out);
}

struct error *report_print_plain(const struct report *report, const struct terminal *terminal)
{
	const struct report_options *options = report->options;
	bool is_first = true;
	vector_for_each(section, &report->sections) {
		if (section->shown_by_leader)
			continue;
		fputs(is_first ? "" : "\n", terminal->out);
		is_first = false;
		if (!options->layout.quiet)
			print_summary(report, section, terminal->out);
		if (!section->sum->samples)
			continue;
		if (report_has_table(options))
			TRY(print_table(report, section, terminal));
		if (report_has_tree(options))
			TRY(report_print_tree(report, section, terminal));
		vector_for_each(calls, &section->calls)
			TRY(report_print_calls(report, section, calls, terminal));
	}
	return NULL;
}
