#include "record/commands/stat_perf.h"

#include <inttypes.h>
#include <math.h>
#include <time.h>

#include "common/cli/csv.h"
#include "record/stat/topology.h"

struct perf_writer {
	const struct stat_printer *printer;
	struct csv_writer csv;
	struct topology topology;
	struct buffer text;
};

static void perf_writer_deinit(struct perf_writer *writer)
{
	topology_deinit(&writer->topology);
	buffer_deinit(&writer->text);
}

/* Writes the field that was put together in `text`. */
static void put_gathered(struct perf_writer *writer)
{
	csv_put_text(&writer->csv, buffer_text(&writer->text));
	buffer_clear(&writer->text);
}

/* A socket or a core is followed by the number of its CPUs that were counted. */
static struct error *put_cpu_group(struct perf_writer *writer, const struct place_key *key)
{
	const struct cpu_list *cpus = &writer->printer->cpus;
	size_t members = 0;
	int64_t die = 0;
	for (size_t i = 0; i < cpus->count; i++) {
		struct cpu_place place;
		TRY(topology_find(&writer->topology, (int)cpus->items[i], &place));
		if (place.socket == key->socket &&
		    (key->core == NO_NUMBER || place.core == key->core)) {
			members++;
			die = MAX(place.die, 0);
		}
	}
	buffer_printf(&writer->text, "S%" PRId64, key->socket);
	if (key->core != NO_NUMBER)
		buffer_printf(&writer->text, "-D%" PRId64 "-C%" PRId64, die, key->core);
	put_gathered(writer);
	csv_put_number(&writer->csv, "%zu", members);
	return NULL;
}

static struct error *put_place(struct perf_writer *writer, const struct stat_row *row)
{
	const struct place_key *key = &row->place->key;
	if (writer->printer->has_intervals)
		csv_put_number(&writer->csv, "%.9f", row->time);
	switch (writer->printer->breakdown) {
	case BREAKDOWN_NONE:
		return NULL;
	case BREAKDOWN_CORE:
	case BREAKDOWN_SOCKET:
		return put_cpu_group(writer, key);
	case BREAKDOWN_CPU:
		buffer_printf(&writer->text, "CPU%" PRId64, key->cpu);
		break;
	case BREAKDOWN_THREAD:
		buffer_printf(&writer->text, "%s-%" PRId64, row->place->comm, key->tid);
		break;
	}
	put_gathered(writer);
	return NULL;
}

/* perf's spread is the standard error of the mean, as a share of it. */
static double error_percent(const struct series *series)
{
	double error = series_deviation(series) / sqrt((double)series->runs) / fabs(series->mean);
	return isfinite(error) ? 100 * error : 0;
}

static void put_empty(struct perf_writer *writer, int count)
{
	while (count-- > 0)
		csv_put_text(&writer->csv, "");
}

static void put_event(struct perf_writer *writer, const struct stat_row *row)
{
	const struct series *series = row->series;
	struct csv_writer *csv = &writer->csv;
	if (series->status == VALUE_COUNTED)
		csv_put_number(csv, series_is_count(series) ? "%.0f" : "%.2f", series->mean);
	else
		csv_put_text(csv, series_missing_text(series).text);
	csv_put_text(csv, series->unit);
	/* There is no column for notes. perf changes the name when it leaves out the kernel. */
	buffer_put_text(&writer->text, series->name);
	if (series->notes & NOTE_USER_ONLY)
		buffer_put_text(&writer->text, text_ends_with(series->name, "/") ? "u" : ":u");
	put_gathered(writer);
	if (writer->printer->has_cgroups)
		csv_put_text(csv, row->place->key.cgroup ?: "");
	if (writer->printer->has_repeats)
		csv_put_number(csv, "%.2f%%", error_percent(series));
	double running = series_running_percent(series);
	csv_put_number(csv, "%.0f", series->running_ns);
	csv_put_number(csv, "%.2f", isfinite(running) ? running : 100);
	put_empty(writer, 2);
}

/* A metric is a line of its own, on which an event's columns are empty. */
static void put_metric(struct perf_writer *writer, const struct stat_row *row)
{
	const struct series *series = row->series;
	put_empty(writer, 3);
	if (writer->printer->has_cgroups)
		csv_put_text(&writer->csv, row->place->key.cgroup ?: "");
	put_empty(writer, 2 + writer->printer->has_repeats);
	if (series->status == VALUE_COUNTED)
		csv_put_number(&writer->csv, "%.3f", series->mean);
	else
		put_empty(writer, 1);
	buffer_printf(&writer->text, "%s%s%s", series->unit, *series->unit ? "  " : "",
		      series->name);
	put_gathered(writer);
}

struct error *perf_columns_put_rows(const struct stat_printer *printer, const row_vector *rows)
{
	AUTO(perf_writer_deinit)
	struct perf_writer writer = {
		.printer = printer,
		.csv = { .out = printer->out, .separator = printer->separator },
	};
	/* Scripts skip two lines at the top of perf's file. */
	char date[32];
	if (!printer->started && printer->writes_file && ctime_r(&(time_t){ time(NULL) }, date))
		fprintf(printer->out, "# started on %s\n", date);
	vector_for_each(row, rows) {
		TRY(put_place(&writer, row));
		(row->series->measure ? put_event : put_metric)(&writer, row);
		csv_end_row(&writer.csv);
	}
	return buffer_check(&writer.text);
}
