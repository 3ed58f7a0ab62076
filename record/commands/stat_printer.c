#include "record/commands/stat_printer.h"

#include <math.h>

#include "common/cli/csv.h"
#include "record/commands/stat_perf.h"
#include "record/commands/stat_text.h"
#include "record/commands/stat_topdown.h"

/* CSV and JSON have the same fields. One of the two writers is set. */
struct field_writer {
	struct csv_writer *csv;
	struct json_writer *json;
	bool header;
};

static void put_text(const struct field_writer *writer, const char *key, const char *text)
{
	if (writer->json)
		json_put_string(writer->json, key, text);
	else
		csv_put_text(writer->csv, writer->header ? key : text ?: "");
}

static void put_number(const struct field_writer *writer, const char *key, double number)
{
	bool whole = number >= 0 && number < 0x1p64 && number == floor(number);
	if (writer->header || !isfinite(number))
		put_text(writer, key, NULL);
	else if (writer->json && whole)
		json_put_u64(writer->json, key, (uint64_t)number);
	else if (writer->json)
		json_put_double(writer->json, key, number);
	else
		csv_put_number(writer->csv, whole ? "%.0f" : "%.12g", number);
}

static void put_id(const struct field_writer *writer, const char *key, int64_t id)
{
	put_number(writer, key, id == NO_NUMBER ? NAN : (double)id);
}

static void put_place(const struct stat_printer *printer, const struct field_writer *writer,
		      const struct count_place *place)
{
	if (printer->has_cgroups)
		put_text(writer, "cgroup", place->key.cgroup);
	if (printer->has_regions) {
		put_text(writer, "region", place->key.region);
		put_number(writer, "calls", place_calls(place));
	}
	if (printer->breakdown == BREAKDOWN_SOCKET || printer->breakdown == BREAKDOWN_CORE)
		put_id(writer, "socket", place->key.socket);
	if (printer->breakdown == BREAKDOWN_CORE)
		put_id(writer, "core", place->key.core);
	if (printer->breakdown == BREAKDOWN_CPU)
		put_id(writer, "cpu", place->key.cpu);
	if (printer->breakdown == BREAKDOWN_THREAD) {
		put_id(writer, "tid", place->key.tid);
		put_text(writer, "comm", place->comm);
	}
}

static void put_vendor_fields(const struct field_writer *writer, const struct series *series)
{
	const struct recipe *recipe = series->recipe ?: &(struct recipe){ 0 };
	const struct recipe_metric *metric = series->metric ?: &(struct recipe_metric){ 0 };
	bool is_judged = (metric->threshold || metric->level) && series->status == VALUE_COUNTED;
	put_text(writer, "threshold",
		 !is_judged		      ? NULL
		 : series->is_above_threshold ? "above"
					      : "below");
	put_id(writer, "level", metric->level ? (int64_t)metric->level : NO_NUMBER);
	put_text(writer, "parent",
		 metric->parent ? recipe->metrics.items[metric->parent - 1].name : NULL);
	put_text(writer, "core_type", recipe->core_type);
	put_text(writer, "cpuid", recipe->is_cpuid_known ? recipe->cpuid : NULL);
}

static void put_fields(const struct stat_printer *printer, const struct field_writer *writer,
		       const struct stat_row *row)
{
	const struct series *series = row->series;
	put_text(writer, "event", series->name);
	if (writer->csv && series->status != VALUE_COUNTED)
		put_text(writer, "value", series_missing_text(series).text);
	else
		put_number(writer, "value", series_value(series));
	put_text(writer, "unit", series->unit);
	put_number(writer, "running_percent", series_running_percent(series));
	if (printer->has_intervals) {
		put_number(writer, "time", row->time);
		put_number(writer, "rate", row_rate(row));
	}
	put_place(printer, writer, row->place);
	if (printer->has_repeats) {
		put_number(writer, "stddev", series_deviation(series));
		put_number(writer, "runs", (double)series->runs);
	}
	put_number(writer, "seconds", place_seconds(row->place));
	put_text(writer, "kind",
		 series->measure	       ? "event"
		 : series->metric->is_constant ? "constant"
					       : "metric");
	put_text(writer, "status", series_status_name(series));
	put_text(writer, "note", series_note_text(series).text);
	if (printer->has_vendor_metrics)
		put_vendor_fields(writer, series);
}

static void put_csv(const struct stat_printer *printer, const row_vector *rows)
{
	struct csv_writer csv = { .out = printer->out, .separator = printer->separator };
	if (!printer->started) {
		struct stat_row none = { 0, &(struct count_place){ .runs = 1 },
					 &(struct series){ .metric =
								   &(struct recipe_metric){ 0 } } };
		put_fields(printer, &(struct field_writer){ .csv = &csv, .header = true }, &none);
		csv_end_row(&csv);
	}
	vector_for_each(row, rows) {
		put_fields(printer, &(struct field_writer){ .csv = &csv }, row);
		csv_end_row(&csv);
	}
}

static void put_json(struct stat_printer *printer, const row_vector *rows)
{
	struct json_writer *json = &printer->json;
	if (!printer->started) {
		*json = (struct json_writer){ .out = printer->out, .line_depth = 2 };
		json_begin_object(json, NULL);
		json_put_string(json, "target", printer->target);
		json_begin_array(json, "rows");
	}
	vector_for_each(row, rows) {
		json_begin_object(json, NULL);
		put_fields(printer, &(struct field_writer){ .json = json }, row);
		json_end_object(json);
	}
}

struct error *printer_put_results(struct stat_printer *printer, const struct results *results,
				  double time)
{
	AUTO_VECTOR row_vector rows = { 0 };
	TRY(rows_make(results, time, &rows));
	if (printer->format == STAT_TEXT)
		TRY(text_table_put_rows(printer, &rows)
			    ?: topdown_text_put(printer, results, time));
	else if (printer->format == STAT_CSV)
		put_csv(printer, &rows);
	else if (printer->format == STAT_PERF)
		TRY(perf_columns_put_rows(printer, &rows));
	else
		put_json(printer, &rows);
	printer->started = true;
	return NULL;
}

void printer_finish(struct stat_printer *printer, const struct run_times *times)
{
	if (printer->format == STAT_TEXT && times->elapsed.runs)
		text_table_put_times(printer, times);
	if (printer->format != STAT_JSON)
		return;
	struct json_writer *json = &printer->json;
	double runs = (double)times->elapsed.runs;
	json_end_array(json);
	json_put_u64(json, "runs", times->elapsed.runs);
	json_put_double(json, "elapsed_seconds", runs ? times->elapsed.mean : NAN);
	json_put_double(json, "elapsed_stddev", series_deviation(&times->elapsed));
	json_put_double(json, "user_seconds",
			times->has_cpu_times ? times->user_seconds / runs : NAN);
	json_put_double(json, "system_seconds",
			times->has_cpu_times ? times->system_seconds / runs : NAN);
	json_end_object(json);
}
