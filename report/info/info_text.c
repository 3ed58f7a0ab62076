#include <inttypes.h>

#include "report/info/info.h"

#define MOST_GAPS_LISTED 10

/* Further lines of a value go under the first. Nothing is added for NULL or empty text. */
static void add_fact(struct table *table, const char *label, const char *value)
{
	while (value && *value) {
		int length = strchrnul(value, '\n') - value;
		table_add_cell(table, STYLE_BOLD, "%s", label);
		table_add_cell(table, STYLE_PLAIN, "%.*s", length, value);
		value += length + (value[length] != 0);
		label = "";
	}
}

/* Adds the text as a fact, and empties it. */
static void add_written(struct table *table, const char *label, struct buffer *text)
{
	add_fact(table, label, buffer_text(text));
	table->failed |= text->failed;
	buffer_clear(text);
}

static void add_recording(struct table *table, const struct trace_info *info, uint32_t index)
{
	static const char *const properties[][2] = {
		{ "Recorded", PROPERTY_TARGET }, { "Command", PROPERTY_COMMAND },
		{ "Tool", PROPERTY_TOOL },	 { "Exit status", PROPERTY_EXIT_STATUS },
		{ "Host", PROPERTY_HOST },	 { "Kernel", PROPERTY_KERNEL },
		{ "Machine", PROPERTY_ARCH },	 { "CPU", PROPERTY_CPU },
		{ "CPUs", PROPERTY_CPUS },	 { "Python Hz", PROPERTY_PYTHON_FREQUENCY },
	};
	const struct trace *trace = info->trace;
	const struct trace_recording *recording = &trace->recordings.items[index];
	AUTO_BUFFER struct buffer text = { 0 };
	buffer_printf(&text, "%s (", recording->path);
	if (recording->imported)
		buffer_put_text(&text, "perf.data");
	else
		buffer_printf(&text, "%s, format %" PRIu32,
			      text_of_size(recording->bytes.size).text, recording->version);
	buffer_printf(&text, ", %s)",
		      recording->complete	 ? "complete"
		      : recording->damaged_parts ? "damaged"
						 : "incomplete");
	add_written(table, "Trace", &text);
	for (size_t i = 0; i < ARRAY_SIZE(properties); i++)
		add_fact(table, properties[i][0], trace_property(trace, index, properties[i][1]));

	struct cursor labels = cursor_of(labels_of_recording(trace, index).recording);
	for (const char *label; (label = labels_next(&labels));)
		add_fact(table, "Label", label);

	struct time_range span = info->spans.items[index];
	add_fact(table, "Started", recording_date(trace, index, span).text);
	if (span.end_ns)
		buffer_printf(&text, "%s, from %.6f to %.6f on the %s clock",
			      text_of_duration(span.end_ns - span.start_ns).text,
			      (double)span.start_ns / NS_PER_SECOND,
			      (double)span.end_ns / NS_PER_SECOND,
			      trace_property(trace, index, PROPERTY_CLOCK) ?: "trace's");
	add_written(table, "Span", &text);
	vector_for_each(notice, &trace->notices) {
		if (notice->kind == NOTICE_NOTE && notice->recording == index)
			add_fact(table, "Note", notice->text);
	}
}

static void add_contents(struct table *table, const struct trace_info *info)
{
	const struct trace *trace = info->trace;
	AUTO_BUFFER struct buffer text = { 0 };
	buffer_printf(&text, "%s, %s lost", text_of_count(info->samples).text,
		      text_of_count(trace_lost_samples(trace)).text);
	add_written(table, "Samples", &text);
	uint64_t user_ns = trace_total(trace, TALLY_USER_TIME);
	uint64_t system_ns = trace_total(trace, TALLY_SYSTEM_TIME);
	if (user_ns || system_ns)
		buffer_printf(&text, "%s user, %s system", text_of_duration(user_ns).text,
			      text_of_duration(system_ns).text);
	add_written(table, "CPU time", &text);
	vector_for_each(label, &info->thread_labels.keys)
		buffer_printf(&text, "%s\n", (const char *)label->data);
	add_written(table, "Thread labels", &text);
	for (enum holding_kind kind = 0; kind < HOLDING_COUNT; kind++) {
		const struct holding *holding = &info->holdings[kind];
		if (holding->count)
			buffer_printf(&text, "%s\n", count_of(holding->count, holding->noun).text);
	}
	add_written(table, "Holds", &text);
	for (enum holding_kind kind = 0; kind <= HOLDS_STACK_SNAPSHOTS; kind++) {
		static const char *const names[] = { "symbols", "lines", "code", "source",
						     "stack memory" };
		if (!info->holdings[kind].count)
			buffer_printf(&text, "%s%s", text.size ? ", " : "", names[kind]);
	}
	add_written(table, "Holds no", &text);
}

static void add_event(struct table *table, const struct trace_info *info, uint32_t id, bool verbose)
{
	const struct trace_event *event = &info->trace->events.items[id];
	const struct event_sum *sum = &info->sums.events.items[id];
	const struct perf_attr *attr = &event->attr;
	AUTO_BUFFER struct buffer text = { 0 };
	buffer_put_text(&text, event_name(info->trace, id));
	if (*event->requested && strcmp(event->name, event->requested) != 0)
		buffer_printf(&text, " (for %s)", event->requested);
	buffer_printf(&text, ": %s", count_of(sum->samples, "sample").text);
	if (event->leader)
		buffer_printf(&text, ", in the group of %s",
			      event_name(info->trace, event->leader));
	if (event->flags & EVENT_HEAP && attr->sample_period == 1)
		buffer_put_text(&text, ", of every call");
	else if (event->flags & EVENT_HEAP && attr->sample_period)
		buffer_printf(&text, ", one in %s", text_of_size(attr->sample_period).text);
	else if (attr->sample_period && !(event->flags & (EVENT_OFF_CPU | EVENT_AUX)))
		buffer_printf(&text, attr->freq ? ", %s a second" : ", one in %s",
			      text_of_count(attr->sample_period).text);
	if (sum->samples)
		buffer_printf(&text, ", %s in all",
			      text_of_period(sum->period, event_unit(event)).text);
	if (attr->precise_ip || sum->exact)
		buffer_printf(&text, "\nprecise level %d, %.1f%% exact", (int)attr->precise_ip,
			      percent_of(sum->exact, sum->samples));
	const char *separator = "\nstacks: ";
	for (enum stack_end end = STACK_COMPLETE; end < STACK_END_COUNT; end++) {
		if (!sum->stack_ends[end])
			continue;
		buffer_printf(&text, "%s%s %s", separator, text_of_count(sum->stack_ends[end]).text,
			      stack_end_name(end));
		separator = ", ";
	}
	if (verbose)
		buffer_printf(&text,
			      "\npmu %s, type %" PRIu32 ", config 0x%" PRIx64 ", config1 0x%" PRIx64
			      ", sample_type 0x%" PRIx64,
			      event->pmu, attr->type, attr->config, attr->config1,
			      attr->sample_type);
	add_written(table, "Event", &text);
}

static void add_aux_stream(struct table *table, const struct trace_info *info,
			   const struct aux_stream *stream, bool verbose)
{
	const struct trace_aux *piece = &stream->first_piece;
	AUTO_BUFFER struct buffer text = { 0 };
	buffer_printf(&text, "%" PRIu32 " of %s", piece->stream,
		      event_name(info->trace, piece->event));
	if (piece->cpu != TRACE_NONE)
		buffer_printf(&text, " on CPU %" PRIu32, piece->cpu);
	else if (piece->tid != TRACE_NONE)
		buffer_printf(&text, " in thread %" PRIu32, piece->tid);
	buffer_printf(&text, ": %s, %s", text_of_size(stream->bytes).text,
		      count_of(stream->gaps.count, "gap").text);
	if (stream->snapshots)
		buffer_printf(&text, ", %s", count_of(stream->snapshots, "snapshot").text);
	vector_for_each(gap, &stream->gaps) {
		if (!verbose && gap == stream->gaps.items + MOST_GAPS_LISTED) {
			buffer_put_text(&text, "\n--verbose lists the other gaps");
			break;
		}
		buffer_printf(&text, "\ngap at byte %" PRIu64 ", before time %.6f", gap->position,
			      (double)gap->time_ns / NS_PER_SECOND);
	}
	add_written(table, "AUX stream", &text);
}

static void add_modules(struct table *table, const struct trace_info *info)
{
	AUTO_BUFFER struct buffer text = { 0 };
	for (size_t id = 1; id < info->trace->modules.count; id++) {
		const struct trace_module *module = &info->trace->modules.items[id];
		if (!info->module_samples.items[id])
			continue;
		buffer_printf(&text, "%s: %s",
			      module->kind == MODULE_FILE ? module->path : module->name,
			      count_of(info->module_samples.items[id], "sample").text);
		if (module->identity.kind != IDENTITY_NONE)
			buffer_printf(&text, ", %s %s",
				      module->identity.kind == IDENTITY_HASH ? "hash" : "build-id",
				      identity_text(&module->identity).text);
		add_written(table, "Binary", &text);
	}
}

static void add_sizes(struct table *table, const struct trace *trace)
{
	AUTO_BUFFER struct buffer text = { 0 };
	for (enum trace_table kind = TRACE_PROPERTIES; kind < TRACE_TABLE_COUNT; kind++) {
		uint64_t bytes = 0;
		vector_for_each(recording, &trace->recordings)
			bytes += recording->table_bytes[kind];
		if (bytes)
			buffer_printf(&text, "%-11s%12s\n", schema_of(kind)->name,
				      text_of_count(bytes).text);
	}
	add_written(table, "Bytes", &text);
}

struct error *trace_info_print_text(const struct trace_info *info, const struct terminal *terminal,
				    bool verbose)
{
	AUTO_TABLE struct table table = { 0 };
	table_add_column(&table, "", TABLE_LEFT);
	table_add_column(&table, "", TABLE_LEFT);
	for (uint32_t index = 0; index < info->trace->recordings.count; index++) {
		add_recording(&table, info, index);
		table_add_cell(&table, STYLE_PLAIN, "%s", "");
		table_add_cell(&table, STYLE_PLAIN, "%s", "");
	}
	for (uint32_t id = 0; id < info->trace->events.count; id++) {
		if (trace_info_lists_event(info, id))
			add_event(&table, info, id, verbose);
	}
	vector_for_each(stream, &info->aux_streams)
		add_aux_stream(&table, info, stream, verbose);
	add_contents(&table, info);
	if (verbose) {
		add_modules(&table, info);
		add_sizes(&table, info->trace);
	}
	TRY(table_print(&table, terminal));
	if (info->warnings.all.count)
		fputc('\n', terminal->out);
	return header_print_warnings(terminal, &info->warnings);
}
