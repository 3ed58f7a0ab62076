#include "report/text/duration_output.h"

#include <inttypes.h>

#include "report/aggregate/wait_keys.h"
#include "report/text/data_rows.h"

#define LONGEST_LISTED 15

struct single {
	const struct duration *duration;
	const struct duration_row *row;
};

typedef VECTOR(struct single) single_vector;

static int compare_singles(const void *left, const void *right)
{
	const struct duration *a = ((const struct single *)left)->duration;
	const struct duration *b = ((const struct single *)right)->duration;
	return COMPARE(b->length_ns, a->length_ns) ?: COMPARE(a->start_ns, b->start_ns);
}

static struct error *find_longest(const struct duration_table *table, single_vector *ret)
{
	vector_for_each(row, &table->rows) {
		for (size_t i = 0; i < LONGEST_PER_ROW && row->longest[i].length_ns; i++)
			TRY_ALLOC(vector_push(ret, (struct single){ &row->longest[i], row }));
	}
	vector_sort(ret, compare_singles);
	ret->count = MIN(ret->count, LONGEST_LISTED);
	return NULL;
}

static double share_of(const struct duration_output *output, const struct duration_row *row)
{
	return percent_of(row->distribution.total_ns, output->table->total_ns);
}

/* The BIT() of the index of each key that text shows. */
static uint64_t choose_keys(const struct duration_output *output)
{
	uint64_t shown = output->hides_empty_keys ? BIT(0) : UINT64_MAX;
	vector_for_each(row, &output->table->rows) {
		for (size_t i = 0; row->values[i]; i++) {
			if (wait_value_is_known(row->values[i]))
				shown |= BIT(i);
		}
	}
	return shown;
}

static void add_columns(struct table *table, const char *const *titles,
			const struct sort_keys *keys, uint64_t shown_keys)
{
	for (; *titles; titles++)
		table_add_column(table, *titles, TABLE_RIGHT);
	for (size_t i = 0; i < keys->count; i++) {
		if (shown_keys & BIT(i))
			table_add_column(table, sort_key_title(keys, i), TABLE_FLEXIBLE);
	}
}

static void add_values(struct table *table, const struct duration_row *row, uint64_t shown_keys)
{
	for (size_t i = 0; row->values[i]; i++) {
		bool is_empty = strcmp(row->values[i], NO_VALUE) == 0;
		if (shown_keys & BIT(i))
			table_add_cell(table, is_empty ? STYLE_DIM : STYLE_PLAIN, "%s",
				       wait_value_shown(row->values[i]));
	}
}

void print_hidden_rows(FILE *out, uint64_t count, double percent)
{
	fprintf(out, " and %s with %.2f%% in all, which --percent-limit 0 shows\n",
		count_of(count, "smaller row").text, percent);
}

static void add_cells(struct table *table, const struct view_table *rows, size_t row)
{
	for (size_t column = 0; column < rows->columns.count; column++) {
		const struct view_cell *cell = view_table_cell(rows, row, column);
		if (rows->columns.items[column].kind == VIEW_SHARE)
			table_add_share(table, cell->number);
		else
			table_add_cell(table,
				       strcmp(cell->text, "-") == 0 ? STYLE_DIM : STYLE_PLAIN, "%s",
				       cell->text);
	}
}

static struct error *print_rows(const struct duration_output *output)
{
	const struct duration_table *durations = output->table;
	bool is_paged = output->percent_limit < 0 && durations->keys.items[0] != SORT_TIME;
	AUTO_VIEW_TABLE struct view_table rows = { 0 };
	duration_tabulate(output, &rows);
	TRY(view_table_check(&rows));
	AUTO_TABLE struct table table = { .indent = " " };
	vector_for_each(column, &rows.columns)
		table_add_column(&table, column->title,
				 column->kind == VIEW_NAME ? TABLE_FLEXIBLE : TABLE_RIGHT);
	uint64_t hidden_rows = 0, hidden_ns = 0;
	for (size_t index = 0; index < durations->rows.count; index++) {
		const struct duration_row *row = &durations->rows.items[index];
		if (is_paged ? index >= ROWS_OF_A_PAGE
			     : share_of(output, row) < output->percent_limit) {
			hidden_rows++;
			hidden_ns += row->distribution.total_ns;
		} else {
			add_cells(&table, &rows, index);
		}
	}
	fputc('\n', output->terminal->out);
	TRY(table_print(&table, output->terminal));
	if (hidden_rows && output->are_nested)
		fprintf(output->terminal->out, " and %s, which --percent-limit 0 shows\n",
			count_of(hidden_rows, "smaller row").text);
	else if (hidden_rows)
		print_hidden_rows(output->terminal->out, hidden_rows,
				  percent_of(hidden_ns, durations->total_ns));
	return NULL;
}

/* As --time takes it. It is rounded outwards, so that it holds the whole duration. */
static void add_range(struct table *table, const struct duration *duration)
{
	const uint64_t per_second = NS_PER_SECOND / NS_PER_MICROSECOND;
	uint64_t start = duration->start_ns / NS_PER_MICROSECOND;
	uint64_t end = (duration->start_ns + duration->length_ns) / NS_PER_MICROSECOND + 1;
	table_add_cell(table, STYLE_PLAIN, "%" PRIu64 ".%06" PRIu64 ",%" PRIu64 ".%06" PRIu64,
		       start / per_second, start % per_second, end / per_second, end % per_second);
}

static struct error *print_longest(const struct duration_output *output, uint64_t shown_keys)
{
	static const char *const titles[] = { "Length", "--tid", "--time", NULL };
	AUTO_VECTOR single_vector singles = { 0 };
	TRY(find_longest(output->table, &singles));
	AUTO_TABLE struct table table = { .indent = " " };
	add_columns(&table, titles, &output->table->keys, shown_keys);
	vector_for_each(single, &singles) {
		table_add_cell(&table, STYLE_PLAIN, "%s%s",
			       single->duration->is_partial ? "> " : "",
			       text_of_duration(single->duration->length_ns).text);
		table_add_cell(&table, STYLE_PLAIN, "%" PRIu32,
			       output->trace->threads.items[single->duration->thread].tid);
		add_range(&table, single->duration);
		add_values(&table, single->row, shown_keys);
	}
	fprintf(output->terminal->out, "\nThe longest single %s, at most %d from a row:\n\n",
		output->subject, LONGEST_PER_ROW);
	return table_print(&table, output->terminal);
}

struct error *duration_print_text(const struct duration_output *output)
{
	if (!output->table->rows.count)
		return NULL;
	uint64_t shown_keys = choose_keys(output);
	TRY(print_rows(output));
	return print_longest(output, shown_keys);
}

/* The names of a table for programs: its own columns, which end with NULL, and then the keys. */
struct column_names {
	const char *items[8 + MAX_SORT_KEYS];
};

static void append_keys(struct column_names *names, const struct sort_keys *keys)
{
	const char **next = names->items;
	while (*next)
		next++;
	for (size_t i = 0; i < keys->count; i++)
		next[i] = sort_key_name(keys, i);
}

static void put_values(struct data_rows *rows, const struct duration_row *row)
{
	for (const char *const *value = row->values; *value; value++)
		data_rows_put_text(rows, *value);
}

static void put_longest(const struct duration_output *output, const single_vector *singles,
			struct data_rows *rows)
{
	struct column_names names = { { "length_ns", "start_ns", "thread" } };
	append_keys(&names, &output->table->keys);
	data_rows_begin_table(rows, "longest", names.items);
	vector_for_each(single, singles) {
		data_rows_put_number(rows, single->duration->length_ns);
		data_rows_put_number(rows, single->duration->start_ns);
		data_rows_put_number(rows,
				     output->trace->threads.items[single->duration->thread].tid);
		put_values(rows, single->row);
	}
	data_rows_end_table(rows);
}

struct error *duration_print_data(const struct duration_output *output, enum output_format format,
				  const struct warnings *warnings)
{
	AUTO_VECTOR single_vector singles = { 0 };
	TRY(find_longest(output->table, &singles));
	struct column_names names = { { "count", "total_ns", "p50_ns", "p99_ns", "max_ns" } };
	append_keys(&names, &output->table->keys);
	struct data_rows rows;
	data_rows_begin(&rows, format, output->terminal->out, warnings);
	data_rows_begin_table(&rows, output->subject, names.items);
	vector_for_each(row, &output->table->rows) {
		if (share_of(output, row) < output->percent_limit)
			continue;
		data_rows_put_number(&rows, row->distribution.count + row->untimed);
		data_rows_put_number(&rows, row->distribution.total_ns);
		data_rows_put_number(&rows, distribution_percentile(&row->distribution, 50));
		data_rows_put_number(&rows, distribution_percentile(&row->distribution, 99));
		data_rows_put_number(&rows, row->distribution.max_ns);
		put_values(&rows, row);
	}
	data_rows_end_table(&rows);
	if (format == FORMAT_JSON)
		put_longest(output, &singles, &rows);
	data_rows_end(&rows);
	return NULL;
}

static void tabulate_keys(const struct sort_keys *keys, uint64_t shown_keys,
			  struct view_table *table)
{
	for (size_t i = 0; i < keys->count; i++) {
		if (shown_keys & BIT(i))
			view_table_add_column(table, sort_key_name(keys, i),
					      sort_key_title(keys, i), VIEW_NAME);
	}
}

static void tabulate_values(const struct duration_row *row, uint64_t shown_keys,
			    struct view_table *table)
{
	for (size_t i = 0; row->values[i]; i++) {
		if (shown_keys & BIT(i))
			view_table_put_text(table, wait_value_shown(row->values[i]));
	}
}

static void tabulate_time(struct view_table *table, const struct duration_row *row,
			  uint64_t time_ns)
{
	if (row->untimed && !row->distribution.count)
		view_table_put_text(table, "-");
	else
		view_table_put_duration(table, time_ns);
}

void duration_tabulate(const struct duration_output *output, struct view_table *table)
{
	uint64_t shown_keys = choose_keys(output);
	if (!output->are_nested)
		view_table_add_column(table, "percent", "Share", VIEW_SHARE);
	view_table_add_column(table, "total_ns", "Total", VIEW_NUMBER);
	view_table_add_column(table, "count", "Count", VIEW_NUMBER);
	view_table_add_column(table, "p50_ns", "Median", VIEW_NUMBER);
	view_table_add_column(table, "p99_ns", "p99", VIEW_NUMBER);
	view_table_add_column(table, "max_ns", "Longest", VIEW_NUMBER);
	tabulate_keys(&output->table->keys, shown_keys, table);
	vector_for_each(row, &output->table->rows) {
		const struct distribution *distribution = &row->distribution;
		view_table_add_row(table, (struct view_row){ 0 });
		if (!output->are_nested)
			view_table_put_share(table, share_of(output, row));
		tabulate_time(table, row, distribution->total_ns);
		view_table_put_count(table, distribution->count + row->untimed);
		tabulate_time(table, row, distribution_percentile(distribution, 50));
		tabulate_time(table, row, distribution_percentile(distribution, 99));
		tabulate_time(table, row, distribution->max_ns);
		tabulate_values(row, shown_keys, table);
	}
}

struct error *duration_tabulate_longest(const struct duration_output *output,
					struct view_table *table)
{
	AUTO_VECTOR single_vector singles = { 0 };
	TRY(find_longest(output->table, &singles));
	uint64_t shown_keys = choose_keys(output);
	view_table_add_column(table, "length_ns", "Length", VIEW_NUMBER);
	view_table_add_column(table, "thread", "TID", VIEW_NUMBER);
	tabulate_keys(&output->table->keys, shown_keys, table);
	vector_for_each(single, &singles) {
		const struct duration *duration = single->duration;
		struct view_row row = {
			.tid = output->trace->threads.items[duration->thread].tid,
			.time = { duration->start_ns, duration->start_ns + duration->length_ns },
		};
		view_table_add_row(table, row);
		view_table_put(table, (double)duration->length_ns, "%s%s",
			       duration->is_partial ? "> " : "",
			       text_of_duration(duration->length_ns).text);
		view_table_put(table, row.tid, "%" PRIu32, row.tid);
		tabulate_values(single->row, shown_keys, table);
	}
	return NULL;
}
