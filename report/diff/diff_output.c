#include "report/diff/diff_output.h"

#include <inttypes.h>
#include <math.h>

#include "common/cli/csv.h"

static const enum style verdict_styles[] = { STYLE_DIM, STYLE_RED, STYLE_GREEN };

static bool is_shown(const struct diff_row *row, double percent_limit)
{
	return row->verdict != VERDICT_NOISE ||
	       fmax(row->percent[DIFF_BEFORE], row->percent[DIFF_AFTER]) >= percent_limit;
}

/* In percent; not finite for a function that is new. */
static double growth_of(const struct diff_row *row)
{
	return row->cost[DIFF_BEFORE] > 0 ? 100 * diff_row_change(row) / row->cost[DIFF_BEFORE]
					  : INFINITY;
}

struct short_text diff_row_growth_text(const struct diff_row *row)
{
	struct short_text growth = { "new" };
	if (!row->samples[DIFF_BEFORE] && !row->samples[DIFF_AFTER])
		growth = (struct short_text){ "+0.0%" };
	else if (!row->samples[DIFF_AFTER])
		growth = (struct short_text){ "gone" };
	else if (isfinite(growth_of(row)))
		snprintf(growth.text, sizeof(growth.text), "%+.1f%%", growth_of(row));
	return growth;
}

/* Programs get verdict_name() for every event. */
static const char *verdict_word(const struct diff_event *event, enum verdict verdict)
{
	if (!event->is_heaps || verdict == VERDICT_NOISE)
		return verdict_name(verdict);
	return verdict == VERDICT_SLOWER ? "more" : "less";
}

static struct short_text text_of_cost(const struct diff_event *event, double cost)
{
	return text_of_period((uint64_t)fmin(fabs(cost) + 0.5, (double)INT64_MAX), event->unit);
}

static void add_row(struct table *table, const struct diff_event *event, const struct diff_row *row)
{
	enum style style = verdict_styles[row->verdict];
	double change = diff_row_change(row);
	table_add_cell(table, style, "%s", verdict_word(event, row->verdict));
	table_add_cell(table, style, "%s", diff_row_growth_text(row).text);
	table_add_cell(table, style, "%c%s", change < 0 ? '-' : '+',
		       text_of_cost(event, change).text);
	for (enum diff_side side = 0; side < DIFF_SIDES; side++)
		table_add_cell(table, STYLE_PLAIN, "%s", text_of_cost(event, row->cost[side]).text);
	table_add_cell(table, STYLE_PLAIN, "%.2f%%", row->percent[DIFF_AFTER]);
	table_add_cell(table, STYLE_PLAIN, "%+.2f",
		       row->percent[DIFF_AFTER] - row->percent[DIFF_BEFORE]);
	uint32_t functions = MAX(row->functions[DIFF_BEFORE], row->functions[DIFF_AFTER]);
	for (const char **value = row->values; *value; value++) {
		if (functions > 1 && *value == row->symbol)
			table_add_cell(table, STYLE_PLAIN, "%s (%" PRIu32 " functions)", *value,
				       functions);
		else
			table_add_cell(table, STYLE_PLAIN, "%s", *value);
	}
}

/* What the rows are called. */
static const char *row_noun(const struct sort_keys *keys)
{
	enum sort_key last = keys->items[keys->count - 1];
	return last == SORT_SYMBOL ? "function" : last == SORT_SRCLINE ? "line" : "row";
}

static void print_summary(const struct diff_event *event, const char *noun,
			  const struct terminal *terminal)
{
	const struct diff_row *total = &event->total;
	size_t changed = 0;
	vector_for_each(row, &event->rows)
		changed += row->verdict != VERDICT_NOISE;
	fputc('\n', terminal->out);
	print_styled(terminal, STYLE_BOLD, event->name);
	fprintf(terminal->out, ": from %s to %s in all, ",
		text_of_cost(event, total->cost[DIFF_BEFORE]).text,
		text_of_cost(event, total->cost[DIFF_AFTER]).text);
	print_styled(terminal, verdict_styles[total->verdict], diff_row_growth_text(total).text);
	fprintf(terminal->out, " (%s)\n",
		total->verdict == VERDICT_NOISE ? "within noise"
						: verdict_word(event, total->verdict));
	if (changed)
		fprintf(terminal->out, "%s changed by more than noise.\n",
			count_of(changed, noun).text);
	else
		fprintf(terminal->out, "No %s changed by more than noise.\n", noun);
	if (event->may_be_drift)
		fputs("The machine alone can move the total this much; --runs or --noise can "
		      "tell.\n",
		      terminal->out);
	fputc('\n', terminal->out);
}

static struct error *print_event(const struct diff_event *event, const struct sort_keys *keys,
				 double percent_limit, const struct terminal *terminal)
{
	static const char *const titles[] = {
		"Change", "By", "Before", "After", "Share", "Points"
	};
	print_summary(event, row_noun(keys), terminal);
	AUTO_TABLE struct table table = { .indent = " " };
	table_add_column(&table, "", TABLE_LEFT);
	for (size_t i = 0; i < ARRAY_SIZE(titles); i++)
		table_add_column(&table, titles[i], TABLE_RIGHT);
	for (size_t i = 0; i < keys->count; i++)
		table_add_column(&table, sort_key_title(keys, i), TABLE_FLEXIBLE);
	size_t hidden = 0;
	vector_for_each(row, &event->rows) {
		if (is_shown(row, percent_limit))
			add_row(&table, event, row);
		else
			hidden++;
	}
	TRY(table_print(&table, terminal));
	if (hidden)
		fprintf(terminal->out, " and %s below %g%%, all within noise\n",
			count_of(hidden, row_noun(keys)).text, percent_limit);
	return NULL;
}

struct error *diff_print_text(const struct diff *diff, double percent_limit,
			      const struct terminal *terminal)
{
	for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
		const char *label = side == DIFF_BEFORE ? "before: " : "after:  ";
		struct terminal rest = *terminal;
		rest.width -= rest.width > strlen(label) ? strlen(label) : 0;
		fputs(label, terminal->out);
		TRY(header_print(&rest, diff->inputs[side]));
	}
	if (diff->by_hour)
		fprintf(terminal->out,
			"Costs are for an hour on one host, from %s of recording before and %s "
			"after.\n",
			text_of_duration(diff->inputs[DIFF_BEFORE]->choice.extent.recorded_ns).text,
			text_of_duration(diff->inputs[DIFF_AFTER]->choice.extent.recorded_ns).text);
	TRY(header_print_warnings(terminal, &diff->warnings));
	vector_for_each(event, &diff->events)
		TRY(print_event(event, &diff->keys, percent_limit, terminal));
	return NULL;
}

void diff_print_csv(const struct diff *diff, double percent_limit, FILE *out)
{
	struct csv_writer csv = { .out = out };
	csv_put_text(&csv, "event");
	for (size_t i = 0; i < diff->keys.count; i++)
		csv_put_text(&csv, sort_key_name(&diff->keys, i));
	fputs(",before_samples,before_period,before_percent,"
	      "after_samples,after_period,after_percent,change_percent,verdict",
	      out);
	csv_end_row(&csv);
	vector_for_each(event, &diff->events) {
		vector_for_each(row, &event->rows) {
			if (!is_shown(row, percent_limit))
				continue;
			csv_put_text(&csv, event->name);
			for (const char **value = row->values; *value; value++)
				csv_put_text(&csv, *value);
			for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
				csv_put_number(&csv, "%" PRIu64, row->samples[side]);
				csv_put_number(&csv, "%.0f", row->cost[side]);
				csv_put_number(&csv, "%.4f", row->percent[side]);
			}
			if (isfinite(growth_of(row)))
				csv_put_number(&csv, "%.4f", growth_of(row));
			else
				csv_put_text(&csv, "");
			csv_put_text(&csv, verdict_name(row->verdict));
			csv_end_row(&csv);
		}
	}
}

static void put_row_members(struct json_writer *json, const struct diff_row *row)
{
	static const char *const keys[DIFF_SIDES][3] = {
		{ "before_samples", "before_period", "before_percent" },
		{ "after_samples", "after_period", "after_percent" },
	};
	for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
		json_put_u64(json, keys[side][0], row->samples[side]);
		json_put_double(json, keys[side][1], round(row->cost[side]));
		json_put_double(json, keys[side][2], row->percent[side]);
	}
	json_put_double(json, "change_percent", growth_of(row));
	json_put_string(json, "verdict", verdict_name(row->verdict));
}

void diff_print_json(const struct diff *diff, double percent_limit, FILE *out)
{
	struct json_writer json = { .out = out, .line_depth = 4 };
	json_begin_object(&json, NULL);
	warnings_put_json(&diff->warnings, &json);
	json_put_string(&json, "costs_per", diff->by_hour ? "host-hour" : "run");
	json_begin_array(&json, "events");
	vector_for_each(event, &diff->events) {
		json_begin_object(&json, NULL);
		json_put_string(&json, "name", event->name);
		put_row_members(&json, &event->total);
		json_begin_array(&json, "rows");
		vector_for_each(row, &event->rows) {
			if (!is_shown(row, percent_limit))
				continue;
			json_begin_object(&json, NULL);
			for (size_t i = 0; i < diff->keys.count; i++)
				json_put_string(&json, sort_key_name(&diff->keys, i),
						row->values[i]);
			put_row_members(&json, row);
			json_end_object(&json);
		}
		json_end_array(&json);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_object(&json);
}
