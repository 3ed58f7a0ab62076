#include "record/commands/stat_text.h"

#include <inttypes.h>
#include <math.h>

#include "common/cli/escape.h"
#include "common/cli/table.h"

static struct short_text number_text(double number, bool is_count)
{
	struct short_text result = { "" };
	if (!isfinite(number))
		return result;
	if (number >= 0 && number < 0x1p63 &&
	    (number >= 1e4 || (is_count && number == floor(number))))
		return text_of_count((uint64_t)round(number));
	bool ordinary = number == 0 || (fabs(number) >= 0.01 && fabs(number) < 1e15);
	snprintf(result.text, sizeof(result.text), ordinary ? "%.3f" : "%.3g", number);
	return result;
}

static struct short_text percent_text(const char *prefix, double percent)
{
	struct short_text result = { "" };
	if (isfinite(percent))
		snprintf(result.text, sizeof(result.text), "%s%.2f%%", prefix, percent);
	return result;
}

static struct short_text spread_text(const struct series *series)
{
	double deviation = series_deviation(series);
	return percent_text("+- ", deviation == 0 ? 0 : 100 * deviation / fabs(series->mean));
}

struct short_text place_text(const struct place_key *key)
{
	struct short_text result = { "all" };
	if (key->core != NO_NUMBER)
		snprintf(result.text, sizeof(result.text), "S%d-C%d", (int)key->socket,
			 (int)key->core);
	else if (key->socket != NO_NUMBER)
		snprintf(result.text, sizeof(result.text), "S%d", (int)key->socket);
	else if (key->cpu != NO_NUMBER)
		snprintf(result.text, sizeof(result.text), "CPU%d", (int)key->cpu);
	else if (key->tid != NO_NUMBER)
		snprintf(result.text, sizeof(result.text), "%" PRId64, key->tid);
	return result;
}

/* Cells are at least as wide as their titles, so that intervals line up under one heading. */
struct line {
	struct table *table;
	bool adds_columns;
	bool titled;
	enum style style;
};

static void put_cell(const struct line *line, const char *title, int width, const char *text)
{
	if (line->adds_columns)
		table_add_column(line->table, line->titled ? title : "",
				 width > 0 ? TABLE_RIGHT : TABLE_LEFT);
	table_add_cell(line->table, line->style, "%*s", *text ? width : MIN(width, 0), text);
}

static void put_place(const struct stat_printer *printer, const struct line *line,
		      const struct stat_row *row)
{
	static const char *const titles[] = { [BREAKDOWN_CPU] = "cpu",
					      [BREAKDOWN_CORE] = "core",
					      [BREAKDOWN_SOCKET] = "socket",
					      [BREAKDOWN_THREAD] = "thread" };
	if (printer->has_intervals) {
		struct short_text time;
		snprintf(time.text, sizeof(time.text), "%.3f", row->time);
		put_cell(line, "time", 9, time.text);
	}
	if (printer->has_cgroups)
		put_cell(line, "cgroup", -6, row->place->key.cgroup ?: "");
	if (printer->breakdown == BREAKDOWN_NONE || printer->has_regions)
		return;
	put_cell(line, titles[printer->breakdown], -6, place_text(&row->place->key).text);
	if (printer->breakdown == BREAKDOWN_THREAD)
		put_cell(line, "name", -4, row->place->comm);
}

/* A vendor's metric is marked if it is above its threshold. */
static struct note_text metric_title(const struct series *series)
{
	struct note_text title;
	const char *core = series->recipe->core_type;
	snprintf(title.text, sizeof(title.text), "%s%s%s%s%s", series->name, core ? " (" : "",
		 core ?: "", core ? ")" : "", series->is_above_threshold ? " *" : "");
	return title;
}

static void put_row(const struct stat_printer *printer, const struct line *line,
		    const struct stat_row *row, bool has_notes)
{
	const struct series *series = row->series;
	bool is_count = series_is_count(series);
	struct short_text value = series->status == VALUE_COUNTED
					  ? number_text(series_value(series), is_count)
					  : series_missing_text(series);
	put_place(printer, line, row);
	put_cell(line, "value", 17, value.text);
	put_cell(line, "unit", -4, series->unit);
	put_cell(line, "event", -5,
		 series->metric && recipe_is_vendors(series->recipe) ? metric_title(series).text
								     : series->name);
	if (printer->has_intervals)
		put_cell(line, "per second", 15, number_text(row_rate(row), is_count).text);
	if (printer->has_repeats)
		put_cell(line, "spread", 9, spread_text(series).text);
	put_cell(line, "running", 7, percent_text("", series_running_percent(series)).text);
	if (has_notes)
		put_cell(line, "note", 0, series_note_text(series).text);
}

static enum style style_of(const struct series *series)
{
	if (series->status != VALUE_COUNTED)
		return STYLE_DIM;
	if (series->running < 1)
		return STYLE_YELLOW;
	return series->measure ? STYLE_PLAIN : STYLE_CYAN;
}

static struct error *put_table(const struct stat_printer *printer, const struct stat_row *rows,
			       size_t count)
{
	bool has_notes = false;
	for (size_t i = 0; i < count; i++)
		has_notes |= *series_note_text(rows[i].series).text != 0;
	AUTO_TABLE struct table table = { 0 };
	for (size_t i = 0; i < count; i++) {
		struct line line = { &table, i == 0, !printer->started, style_of(rows[i].series) };
		put_row(printer, &line, &rows[i], has_notes);
	}
	AUTO_TERMINAL struct terminal terminal;
	terminal_init(&terminal, printer->out);
	return table_print(&table, &terminal);
}

static void put_region_title(FILE *out, const struct count_place *place)
{
	fputs("\nRegion ", out);
	escape_print(out, place->key.region);
	if (place->key.tid != NO_NUMBER) {
		fprintf(out, ", thread %" PRId64 " (", place->key.tid);
		escape_print(out, place->comm);
		fputs(")", out);
	}
	double calls = place_calls(place);
	fprintf(out, ": %s %s, %s\n", number_text(calls, true).text, calls == 1 ? "call" : "calls",
		text_of_duration((uint64_t)MIN(place_seconds(place) * NS_PER_SECOND, 0x1p63)).text);
}

static bool belongs_to_tree(const struct series *series)
{
	return series->recipe && series->recipe->topdown_level &&
	       (series->measure || series->metric->level || series->metric->is_constant);
}

struct error *text_table_put_rows(const struct stat_printer *printer, row_vector *rows)
{
	size_t kept = 0, all = rows->count;
	vector_for_each(row, rows) {
		if (!belongs_to_tree(row->series))
			rows->items[kept++] = *row;
	}
	rows->count = kept;
	if (all && !kept)
		return NULL;
	if (!printer->started) {
		fputs("\nCounts for ", printer->out);
		escape_print(printer->out, printer->target);
		fputs(printer->has_regions ? ":\n" : ":\n\n", printer->out);
	}
	if (!printer->has_regions)
		return put_table(printer, rows->items, rows->count);
	for (size_t first = 0, end = 0; first < rows->count; first = end) {
		while (end < rows->count && rows->items[end].place == rows->items[first].place)
			end++;
		put_region_title(printer->out, rows->items[first].place);
		TRY(put_table(printer, rows->items + first, end - first));
	}
	return NULL;
}

void text_table_put_times(const struct stat_printer *printer, const struct run_times *times)
{
	const struct series *elapsed = &times->elapsed;
	fprintf(printer->out, "\n%17.6f  seconds elapsed", elapsed->mean);
	if (elapsed->runs > 1)
		fprintf(printer->out, "  %s, mean of %" PRIu64 " runs", spread_text(elapsed).text,
			elapsed->runs);
	fputs("\n", printer->out);
	if (times->has_cpu_times)
		fprintf(printer->out, "%17.6f  seconds user\n%17.6f  seconds system\n",
			times->user_seconds / (double)elapsed->runs,
			times->system_seconds / (double)elapsed->runs);
}
