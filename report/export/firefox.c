/*
 * The Firefox Profiler's "processed" format, which it upgrades from any earlier version. Its
 * simpler Gecko format cannot weight samples. Each thread has a track for each event.
 */
#include <inttypes.h>

#include "report/export/firefox_tables.h"
#include "report/export/firefox_timeline.h"

#define GECKO_VERSION 28
#define PROCESSED_VERSION 48

static double milliseconds(uint64_t time_ns)
{
	return (double)time_ns / NS_PER_MS;
}

/* Cycles pass only on a CPU, so at a fixed rate each of their samples stands for a known time. */
static bool samples_cycles_by_rate(const struct trace_event *event)
{
	const struct perf_attr *attr = &event->attr;
	return attr->type == PERF_TYPE_HARDWARE && attr->freq && attr->sample_freq &&
	       (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES;
}

/* The profiler draws a track as busy all the time, unless it has these. A wait takes no CPU. */
static void write_cpu_times(const struct trace_event *event, const struct track *track,
			    struct json_writer *json)
{
	bool by_period = event_is_cpu_time(event), by_rate = samples_cycles_by_rate(event);
	if (!by_period && !by_rate && !(event->flags & EVENT_OFF_CPU))
		return;
	uint64_t fixed_ns = by_rate ? NS_PER_SECOND / event->attr.sample_freq : 0;
	json_begin_array(json, "threadCPUDelta");
	vector_for_each(sample, &track->samples) {
		uint64_t time_ns = by_period ? sample->period : fixed_ns;
		json_put_u64(json, NULL, (time_ns + NS_PER_MICROSECOND / 2) / NS_PER_MICROSECOND);
	}
	json_end_array(json);
}

static struct error *write_samples(const struct timeline *timeline, const struct track *track,
				   struct firefox_tables *tables, struct json_writer *json)
{
	const struct trace_event *event = &timeline->input->trace->events.items[track->event];
	enum event_unit unit = event_unit(event);
	bool is_time = unit == UNIT_NANOSECONDS;
	json_begin_object(json, "samples");
	json_put_u64(json, "length", track->samples.count);
	json_put_string(json, "weightType",
			is_time		     ? "tracing-ms"
			: unit == UNIT_BYTES ? "bytes"
					     : "samples");
	json_begin_array(json, "stack");
	vector_for_each(sample, &track->samples) {
		uint32_t row;
		TRY(firefox_tables_add_stack(tables, timeline->input, sample->stack, sample->is_cut,
					     &row));
		json_put_u64(json, NULL, row);
	}
	json_end_array(json);
	json_begin_array(json, "time");
	vector_for_each(sample, &track->samples)
		json_put_double(json, NULL, milliseconds(sample->time_ns - timeline->start_ns));
	json_end_array(json);
	json_begin_array(json, "weight");
	vector_for_each(sample, &track->samples) {
		if (is_time)
			json_put_double(json, NULL, milliseconds(sample->period));
		else
			json_put_u64(json, NULL, sample->period);
	}
	json_end_array(json);
	write_cpu_times(event, track, json);
	json_end_object(json);
	return NULL;
}

/* The profiler needs ids that are unique in the whole profile, and accepts text. */
static void write_ids(const struct timeline *timeline, const struct track *track,
		      struct json_writer *json)
{
	const struct trace *trace = timeline->input->trace;
	uint32_t tid = trace->threads.items[track->thread].tid;
	char recording[16] = "", text[48];
	if (trace->recordings.count > 1)
		snprintf(recording, sizeof(recording), ".%u",
			 thread_recording(trace, track->thread) + 1);
	snprintf(text, sizeof(text), "%d%s", (int)thread_pid(trace, track->thread), recording);
	json_put_string(json, "pid", text);
	bool is_first_event = track->event == timeline->tracks.items[0].event;
	json_put_bool(json, "isMainThread",
		      is_first_event && tid == thread_pid(trace, track->thread));
	snprintf(text, sizeof(text), "%d%s.%u", (int)tid, recording, track->event);
	if (*recording || !is_first_event)
		json_put_string(json, "tid", text);
	else
		json_put_i64(json, "tid", (int32_t)tid);
}

static struct error *write_track(const struct timeline *timeline, const struct track *track,
				 const definition_vector *definitions, struct json_writer *json)
{
	const struct trace *trace = timeline->input->trace;
	AUTO_BUFFER struct buffer name = { 0 };
	buffer_put_text(&name, thread_comm(trace, track->thread));
	if (timeline->several_events)
		buffer_printf(&name, " [%s]", trace->events.items[track->event].name);
	json_begin_object(json, NULL);
	json_put_string(json, "name", buffer_text(&name));
	json_put_string(json, "processName", timeline_process_name(timeline, track));
	json_put_string(json, "processType", "default");
	write_ids(timeline, track, json);
	json_put_u64(json, "processStartupTime", 0);
	json_put_null(json, "processShutdownTime");
	json_put_double(json, "registerTime",
			milliseconds(track->samples.items[0].time_ns - timeline->start_ns));
	json_put_null(json, "unregisterTime");
	json_begin_array(json, "pausedRanges");
	json_end_array(json);

	AUTO(firefox_tables_deinit) struct firefox_tables tables = { .definitions = definitions };
	TRY(write_samples(timeline, track, &tables, json));
	firefox_tables_write(&tables, json);
	json_end_object(json);
	return buffer_check(&name);
}

static void write_categories(struct json_writer *json)
{
	static const char *const categories[][2] = {
		[FIREFOX_OTHER] = { "Other", "grey" },
		[FIREFOX_USER] = { "User", "yellow" },
		[FIREFOX_KERNEL] = { "Kernel", "orange" },
		[FIREFOX_JIT] = { "JIT", "green" },
	};
	json_begin_array(json, "categories");
	for (size_t i = 0; i < ARRAY_SIZE(categories); i++) {
		json_begin_object(json, NULL);
		json_put_string(json, "name", categories[i][0]);
		json_put_string(json, "color", categories[i][1]);
		json_begin_array(json, "subcategories");
		json_put_string(json, NULL, "Other");
		json_end_array(json);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_warnings(const struct warnings *warnings, struct json_writer *json)
{
	if (!warnings->all.count)
		return;
	json_begin_array(json, "extra");
	json_begin_object(json, NULL);
	json_put_string(json, "label", "Warnings");
	json_begin_array(json, "entries");
	vector_for_each(warning, &warnings->all) {
		json_begin_object(json, NULL);
		json_put_string(json, "label", warning->kind);
		json_put_string(json, "format", "string");
		json_put_string(json, "value", warning->text);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
	json_end_array(json);
}

static double sampling_interval_ms(const struct timeline *timeline)
{
	if (!timeline->tracks.count)
		return 1;
	const struct trace_event *event =
		&timeline->input->trace->events.items[timeline->tracks.items[0].event];
	if (!event->attr.sample_period || event->flags & EVENT_OFF_CPU)
		return 1;
	if (event->attr.freq)
		return 1000.0 / (double)event->attr.sample_freq;
	return event_is_cpu_time(event) ? milliseconds(event->attr.sample_period) : 1;
}

static void write_meta(const struct timeline *timeline, const struct warnings *warnings,
		       struct json_writer *json)
{
	const struct trace *trace = timeline->input->trace;
	json_begin_object(json, "meta");
	json_put_u64(json, "version", GECKO_VERSION);
	json_put_u64(json, "preprocessedProfileVersion", PROCESSED_VERSION);
	json_put_string(json, "product", trace_property(trace, 0, PROPERTY_TARGET) ?: "pmrec");
	json_put_string(json, "importedFrom", "pmrec");
	json_put_string(json, "oscpu", "Linux");
	if (trace_property(trace, 0, PROPERTY_CPU))
		json_put_string(json, "CPUName", trace_property(trace, 0, PROPERTY_CPU));
	json_put_double(json, "interval", sampling_interval_ms(timeline));
	bool is_dated = timeline->has_wall_time && timeline->tracks.count;
	json_put_double(json, "startTime", is_dated ? milliseconds(timeline->start_ns) : 0);
	json_put_u64(json, "processType", 0);
	json_put_u64(json, "stackwalk", 1);
	json_put_bool(json, "symbolicated", true);
	json_put_bool(json, "symbolicationNotSupported", true);
	json_put_bool(json, "usesOnlyOneStackType", true);
	json_put_bool(json, "sourceCodeIsNotOnSearchfox", true);
	json_begin_object(json, "sampleUnits");
	json_put_string(json, "time", "ms");
	json_put_string(json, "eventDelay", "ms");
	json_put_string(json, "threadCPUDelta", "\u00b5s");
	json_end_object(json);
	json_begin_array(json, "initialVisibleThreads");
	for (size_t i = 0; i < timeline->tracks.count; i++) {
		if (timeline->tracks.items[i].is_visible)
			json_put_u64(json, NULL, i);
	}
	json_end_array(json);
	write_categories(json);
	json_begin_array(json, "markerSchema");
	json_end_array(json);
	write_warnings(warnings, json);
	json_end_object(json);
}

static void write_libs(const struct trace *trace, struct json_writer *json)
{
	json_begin_array(json, "libs");
	for (size_t id = 1; id < trace->modules.count; id++) {
		const struct trace_module *module = &trace->modules.items[id];
		json_begin_object(json, NULL);
		json_put_string(json, "name", module->name);
		json_put_string(json, "path", module->path);
		json_put_string(json, "debugName", module->name);
		json_put_string(json, "debugPath", module->path);
		json_put_string(json, "breakpadId", "");
		json_put_string(json, "codeId",
				module->identity.kind == IDENTITY_BUILD_ID
					? identity_text(&module->identity).text
					: NULL);
		json_put_string(json, "arch",
				trace_property(trace, module->recording, PROPERTY_ARCH));
		json_end_object(json);
	}
	json_end_array(json);
}

struct error *export_firefox(struct export *export, FILE *out)
{
	struct input *input = export->input;
	AUTO_VECTOR definition_vector definitions = { 0 };
	TRY(export_resolve_definitions(export, &definitions));
	TRY(warnings_collect(&export->warnings, input, &export->sums));
	AUTO(timeline_deinit) struct timeline timeline = { 0 };
	TRY(timeline_init(&timeline, input));

	struct json_writer json = { .out = out, .line_depth = 1 };
	json_begin_object(&json, NULL);
	write_meta(&timeline, &export->warnings, &json);
	write_libs(input->trace, &json);
	json_begin_array(&json, "threads");
	vector_for_each(track, &timeline.tracks)
		TRY(write_track(&timeline, track, &definitions, &json));
	json_end_array(&json);
	json_end_object(&json);
	return NULL;
}
