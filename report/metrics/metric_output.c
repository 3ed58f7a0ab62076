#include "report/metrics/metric_output.h"

#include <math.h>

#include "report/text/data_rows.h"
#include "report/text/duration_output.h"

#define MOST_TABULATED_ROWS 1000
#define FEW_SAMPLES "few samples"
#define MIXED "mixed with other functions"

struct legend {
	bool has_few_samples;
	bool has_mixed;
};

/* With its mark, or else a space. */
static struct short_text value_text(const struct metric_row *row, const struct metric_cell *cell)
{
	struct short_text result = { "- " };
	double size = fabs(cell->value);
	int mark = metric_cell_has_few_samples(cell) ? '?' : row->is_mixed ? '~' : ' ';
	if (size && (size < 0.01 || size >= 1e12))
		snprintf(result.text, sizeof(result.text), "%.2g%c", cell->value, mark);
	else if (!isnan(size))
		snprintf(result.text, sizeof(result.text), "%.*f%c", size < 1000 ? 2 : 0,
			 cell->value, mark);
	return result;
}

/* NULL when memory runs out. */
static const char *title_of(const struct metric_definition *metric, struct arena *storage)
{
	return *metric->unit ? arena_printf(storage, "%s [%s]", metric->name, metric->unit)
			     : metric->name;
}

static void add_cells(struct table *table, const struct metric_table *metrics,
		      const struct metric_row *row, struct legend *legend)
{
	table_add_share(table, row->percent);
	table_add_cell(table, STYLE_PLAIN, "%s", text_of_count(row->samples).text);
	for (size_t i = 0; i < metrics->metrics.count; i++) {
		const struct metric_cell *cell = &row->cells[i];
		bool has_few = metric_cell_has_few_samples(cell);
		table_add_cell(table, has_few ? STYLE_DIM : STYLE_PLAIN, "%s",
			       value_text(row, cell).text);
		legend->has_few_samples |= has_few;
		legend->has_mixed |= !has_few && row->is_mixed;
	}
	for (size_t i = 0; i < metrics->keys.count; i++)
		table_add_cell(table, row->values ? STYLE_PLAIN : STYLE_BOLD, "%s",
			       row->values ? row->values[i]
			       : i	   ? ""
					   : "(all)");
}

static struct error *add_columns(struct table *table, const struct metric_table *metrics)
{
	table_add_column(table, "Share", TABLE_RIGHT);
	table_add_column(table, "Samples", TABLE_RIGHT);
	vector_for_each(metric, &metrics->metrics) {
		const char *title = title_of(metric, &table->storage);
		TRY_ALLOC(title);
		table_add_column(table, title, TABLE_RIGHT);
	}
	for (size_t i = 0; i < metrics->keys.count; i++)
		table_add_column(table, sort_key_title(&metrics->keys, i), TABLE_FLEXIBLE);
	return NULL;
}

static void print_legend(FILE *out, const struct legend *legend)
{
	if (legend->has_few_samples || legend->has_mixed)
		fputc('\n', out);
	if (legend->has_few_samples)
		fprintf(out, " ? fewer than %d samples; record for longer\n",
			METRIC_ENOUGH_SAMPLES);
	if (legend->has_mixed)
		fputs(" ~ " MIXED ", as it runs for less than the time between two samples;\n"
		      "   record with a higher -F, or with -g and look at its caller with "
		      "--children\n",
		      out);
}

static struct error *print_text(const struct view_request *request,
				const struct metric_table *metrics, const struct warnings *warnings)
{
	const struct terminal *terminal = request->terminal;
	TRY(header_print(terminal, request->input));
	TRY(header_print_warnings(terminal, warnings));
	if (!metrics->metrics.count)
		return NULL;
	AUTO_TABLE struct table table = { .indent = " " };
	TRY(add_columns(&table, metrics));
	struct legend legend = { 0 };
	add_cells(&table, metrics, &metrics->total, &legend);
	bool is_paged = request->percent_limit < 0 && metrics->keys.items[0] != SORT_TIME;
	uint64_t hidden_rows = 0;
	double hidden_percent = 0;
	vector_for_each(row, &metrics->rows) {
		bool is_hidden = is_paged ? row - metrics->rows.items >= ROWS_OF_A_PAGE
					  : row->percent < request->percent_limit;
		hidden_rows += is_hidden;
		hidden_percent += is_hidden ? row->percent : 0;
		if (!is_hidden)
			add_cells(&table, metrics, row, &legend);
	}
	fputc('\n', terminal->out);
	TRY(table_print(&table, terminal));
	if (hidden_rows)
		print_hidden_rows(terminal->out, hidden_rows, hidden_percent);
	print_legend(terminal->out, &legend);
	return NULL;
}

static void put_cell(struct data_rows *rows, const struct metric_definition *metric,
		     const struct metric_row *row, const struct metric_cell *cell)
{
	data_rows_put_text(rows, metric->name);
	data_rows_put_real(rows, cell->value);
	data_rows_put_text(rows, metric->unit);
	for (const char *const *value = row->values; *value; value++)
		data_rows_put_text(rows, *value);
	data_rows_put_number(rows, cell->samples);
	data_rows_put_text(rows, metric_cell_has_few_samples(cell) ? FEW_SAMPLES
				 : row->is_mixed		   ? MIXED
								   : "");
}

static void print_data(const struct view_request *request, const struct metric_table *table,
		       const struct warnings *warnings)
{
	const char *names[MAX_SORT_KEYS + 6] = { "metric", "value", "unit" }, **next = names + 3;
	for (size_t i = 0; i < table->keys.count; i++)
		*next++ = sort_key_name(&table->keys, i);
	*next++ = "samples";
	*next = "note";
	struct data_rows rows;
	data_rows_begin(&rows, request->format, request->terminal->out, warnings);
	data_rows_begin_table(&rows, "metrics", names);
	vector_for_each(row, &table->rows) {
		for (size_t i = 0; i < table->metrics.count; i++) {
			if (row->percent >= request->percent_limit && !isnan(row->cells[i].value))
				put_cell(&rows, &table->metrics.items[i], row, &row->cells[i]);
		}
	}
	data_rows_end_table(&rows);
	data_rows_end(&rows);
}

static struct error *warn_of_view(const struct view_request *request, bool children,
				  const struct sums *sums, struct warnings *warnings)
{
	if (!trace_has_metrics(request->input->trace))
		return warnings_add(
			warnings, "not-recorded",
			"the trace has no metrics\nrecord with -M, as in 'pmrec record -M ipc'");
	bool has_stacks = false;
	vector_for_each(event, &sums->events)
		has_stacks |= event_sum_has_stacks(event);
	if (!has_stacks && (children || sort_keys_need_callers(&request->keys)))
		TRY(warnings_add(warnings, "not-recorded",
				 "the trace has no call stacks\nrecord with -g"));
	if (!metric_keys_split_functions(&request->keys))
		return NULL;
	return warnings_add(warnings, "metrics",
			    "a sample brings the counts since the one before, so the lines of one "
			    "loop all show that loop's values");
}

struct error *metrics_view_print(const struct view_request *request, bool children)
{
	struct input *input = request->input;
	if (input->filter.events.count)
		return error_usage("a metric needs all its events, so --metrics takes no --event");
	struct metric_table_options options = { .keys = request->keys,
						.children = children,
						.inlines =
							input->options->inlines == INLINE_ALWAYS };
	AUTO_SUMS struct sums sums = { 0 };
	TRY(sort_keys_plan_sums(&request->keys, input, request->time_quantum_ns, &sums));
	TRY(sums_add(&sums, input));
	AUTO_WARNINGS struct warnings warnings = { 0 };
	AUTO_METRIC_TABLE struct metric_table table = { 0 };
	TRY(metric_table_init(&table, input, &sums, &options, &warnings));
	TRY(warnings_collect(&warnings, input, &sums));
	TRY(warn_of_view(request, children, &sums, &warnings));
	if (request->format == FORMAT_TEXT)
		return print_text(request, &table, &warnings);
	print_data(request, &table, &warnings);
	return NULL;
}

static void tabulate_row(struct view_table *table, const struct metric_table *metrics,
			 const struct metric_row *row)
{
	view_table_add_row(
		table, (struct view_row){ .is_doubtful = row->samples < METRIC_ENOUGH_SAMPLES });
	view_table_put_share(table, row->percent);
	view_table_put_count(table, row->samples);
	for (size_t i = 0; i < metrics->metrics.count; i++) {
		struct short_text text = value_text(row, &row->cells[i]);
		view_table_put(table, row->cells[i].value, "%s", text_trim(text.text));
	}
	for (const char *const *value = row->values; *value; value++)
		view_table_put_text(table, *value);
}

struct error *metrics_tabulate(struct input *input, struct view_table *ret)
{
	if (!trace_has_metrics(input->trace) || input->filter.events.count)
		return NULL;
	*ret = (struct view_table){
		"metrics", "Metrics", "--metrics",
		.note = "? marks a value from few samples, and ~ one that is " MIXED
			" which ran between two samples."
	};
	struct metric_table_options options = { 0 };
	TRY(sort_keys_parse(DEFAULT_METRIC_KEYS, &options.keys));
	AUTO_SUMS struct sums sums = { 0 };
	TRY(sums_add(&sums, input));
	AUTO_METRIC_TABLE struct metric_table metrics = { 0 };
	TRY(metric_table_init(&metrics, input, &sums, &options, &ret->warnings));
	view_table_add_column(ret, "percent", "Share", VIEW_SHARE);
	view_table_add_column(ret, "samples", "Samples", VIEW_NUMBER);
	vector_for_each(metric, &metrics.metrics) {
		const char *title = title_of(metric, &metrics.storage);
		TRY_ALLOC(title);
		view_table_add_column(ret, metric->name, title, VIEW_NUMBER);
	}
	for (size_t i = 0; i < options.keys.count; i++) {
		enum sort_key key = options.keys.items[i];
		view_table_add_column(ret, sort_key_name(&options.keys, i),
				      sort_key_title(&options.keys, i),
				      key == SORT_SYMBOL ? VIEW_NAME : VIEW_TEXT);
	}
	for (size_t i = 0; i < MIN(metrics.rows.count, MOST_TABULATED_ROWS); i++)
		tabulate_row(ret, &metrics, &metrics.rows.items[i]);
	return NULL;
}
