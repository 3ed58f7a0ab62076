#include "report/tables/types.h"

#include "common/cli/name_fold.h"
#include "report/aggregate/histogram.h"
#include "report/aggregate/wait_keys.h"
#include "report/warnings/data_warnings.h"

#define TYPE_KEYS "type,field"
#define LEAST_KNOWN_PERCENT 5
/* One member with this share stands out. */
#define STRIKING_PERCENT 20

static uint32_t choose_event(const struct input *input, const struct sums *sums)
{
	for (uint32_t id = 1; id < sums->events.count; id++) {
		const struct trace_event *event = &input->trace->events.items[id];
		if (sums->events.items[id].samples && !input->filter.by_origin.items[id] &&
		    !(event->flags & EVENT_DERIVED) && event->attr.type != PERF_TYPE_TRACEPOINT)
			return id;
	}
	return 0;
}

/* The other events would cost time, and count in the warnings. */
static void keep_event(struct sums *sums, uint32_t event)
{
	size_t kept = 0;
	vector_for_each(sum, &sums->all) {
		if (sum->key.event == event)
			sums->all.items[kept++] = *sum;
	}
	sums->all.count = kept;
}

static bool has_type(const struct histogram_row *row)
{
	return wait_value_is_known(row->values[0]);
}

static struct error *describe_first(const struct histogram *types, struct view_table *table)
{
	const struct histogram_row *row = types->rows.items;
	while (!has_type(row))
		row++;
	double share = percent_of(row->period, types->period);
	if (share < STRIKING_PERCENT)
		return NULL;
	AUTO_BUFFER struct buffer name = { 0 };
	name_fit(&name, row->values[0], NAME_COLUMNS_IN_FINDING);
	if (*row->values[1] && *row->values[1] != '[')
		buffer_printf(&name, ".%s", row->values[1]);
	table->finding = view_table_printf(
		table, "%s%.0f%% of the samples access %s",
		warnings_have(&table->warnings, "estimate") ? "an estimated " : "", share,
		buffer_text(&name));
	return buffer_check(&name);
}

static void add_rows(const struct histogram *types, struct view_table *table)
{
	view_table_add_column(table, "percent", "Share", VIEW_SHARE);
	view_table_add_column(table, "samples", "Samples", VIEW_NUMBER);
	view_table_add_column(table, "type", "Type", VIEW_NAME);
	view_table_add_column(table, "field", "Field", VIEW_TEXT);
	vector_for_each(row, &types->rows) {
		view_table_add_row(table, (struct view_row){ 0 });
		view_table_put_share(table, percent_of(row->period, types->period));
		view_table_put_count(table, row->samples);
		view_table_put_text(table, row->values[0]);
		view_table_put_text(table, row->values[1]);
	}
}

struct error *types_tabulate(struct input *input, struct view_table *ret)
{
	struct histogram_options options = { .keys = { { SORT_TYPE, SORT_FIELD }, .count = 2 } };
	AUTO_SUMS struct sums sums = { .by = SUM_BY_TYPE };
	TRY(sums_add(&sums, input));
	options.selection.event = choose_event(input, &sums);
	if (!options.selection.event)
		return NULL;
	keep_event(&sums, options.selection.event);
	AUTO_HISTOGRAM struct histogram types = { 0 };
	TRY(histogram_init(&types, input, &sums, &options));
	uint64_t known = 0;
	vector_for_each(row, &types.rows)
		known += has_type(row) ? row->period : 0;
	if (percent_of(known, types.period) < LEAST_KNOWN_PERCENT)
		return NULL;
	*ret = (struct view_table){ .name = "types",
				    .title = "Types",
				    .options = "--sort " TYPE_KEYS };
	ret->note = view_table_printf(ret, "What the instructions that %s sampled access",
				      input->trace->events.items[options.selection.event].name);
	add_rows(&types, ret);
	TRY(warn_of_data(&ret->warnings, input, &sums));
	return describe_first(&types, ret);
}
