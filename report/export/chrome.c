/*
 * Every call of a hardware trace, in the Trace Event format that Perfetto and speedscope read. A
 * call is one "complete" event, which needs no order, so each is written as it ends.
 */
#include <inttypes.h>

#include "common/cli/json.h"
#include "format/aux/sample_flags.h"
#include "format/kernel/record.h"
#include "report/export/formats.h"

#define NS_PER_MICROSECOND 1000

struct timeline {
	const struct input *input;
	struct json_writer json;
	/* Times count from here, so that a double holds them to the nanosecond. */
	uint64_t origin_ns;
	/* By row of the threads, whether it has been named. */
	bool_vector is_named;
};

/* Perfetto multiplies by 1,000 and cuts off the rest, which must not give a nanosecond less. */
static void put_time(struct timeline *timeline, const char *key, uint64_t time_ns)
{
	const double margin_ns = 0.1;
	json_put_double(&timeline->json, key, ((double)time_ns + margin_ns) / NS_PER_MICROSECOND);
}

static void put_task(struct timeline *timeline, uint32_t thread)
{
	const struct trace *trace = timeline->input->trace;
	json_put_i64(&timeline->json, "pid", (int32_t)thread_pid(trace, thread));
	json_put_i64(&timeline->json, "tid", (int32_t)trace->threads.items[thread].tid);
}

static void put_name(struct timeline *timeline, const char *kind, uint32_t thread)
{
	struct json_writer *json = &timeline->json;
	json_begin_object(json, NULL);
	json_put_string(json, "ph", "M");
	json_put_string(json, "name", kind);
	put_task(timeline, thread);
	json_begin_object(json, "args");
	json_put_string(json, "name", thread_comm(timeline->input->trace, thread));
	json_end_object(json);
	json_end_object(json);
}

static void put_call(struct timeline *timeline, const struct trace_sample *sample)
{
	const struct trace *trace = timeline->input->trace;
	struct json_writer *json = &timeline->json;
	if (!timeline->is_named.items[sample->thread]) {
		put_name(timeline, "thread_name", sample->thread);
		if (thread_pid(trace, sample->thread) == trace->threads.items[sample->thread].tid)
			put_name(timeline, "process_name", sample->thread);
	}
	timeline->is_named.items[sample->thread] = true;
	uint32_t frame = trace->stacks.items[sample->stack].frame;
	json_begin_object(json, NULL);
	json_put_string(json, "ph", "X");
	json_put_string(json, "name",
			symbolizer_function(timeline->input->symbolizer, frame)->name);
	json_put_string(json, "cat", module_name(trace, trace->frames.items[frame].module));
	put_task(timeline, sample->thread);
	put_time(timeline, "ts", sample->time_ns - timeline->origin_ns);
	put_time(timeline, "dur", sample->period);
	if (sample->flags & (SAMPLE_CALL_NO_START | SAMPLE_CALL_NO_END)) {
		json_begin_object(json, "args");
		json_put_bool(json, "start_traced", !(sample->flags & SAMPLE_CALL_NO_START));
		json_put_bool(json, "end_traced", !(sample->flags & SAMPLE_CALL_NO_END));
		json_end_object(json);
	}
	json_end_object(json);
}

/* Each is an "instant" event of its thread. */
static struct error *put_triggers(struct timeline *timeline)
{
	struct json_writer *json = &timeline->json;
	AUTO_TRACE_SCAN struct trace_scan scan;
	trace_scan_init(&scan, timeline->input->trace, TRACE_RECORDS);
	for (struct trace_record record; trace_scan_next(&scan, &record);) {
		if (record.type != RECORD_TRIGGER || record.time_ns < timeline->origin_ns)
			continue;
		json_begin_object(json, NULL);
		json_put_string(json, "ph", "i");
		json_put_string(json, "name", "trigger");
		json_put_i64(json, "pid", (int32_t)record.pid);
		json_put_i64(json, "tid", (int32_t)record.tid);
		put_time(timeline, "ts", record.time_ns - timeline->origin_ns);
		json_end_object(json);
	}
	return trace_scan_check(&scan);
}

static bool next_call(const struct input *input, struct trace_scan *scan, struct trace_sample *ret)
{
	scan->wanted = CALL_COLUMNS;
	while (input_next_sample(input, scan, ret)) {
		if (input->trace->events.items[ret->event].flags & EVENT_DECODED)
			return true;
	}
	return false;
}

static struct error *find_origin(const struct input *input, uint64_t *ret)
{
	AUTO_TRACE_SCAN struct trace_scan scan;
	trace_scan_init(&scan, input->trace, TRACE_SAMPLES);
	*ret = UINT64_MAX;
	for (struct trace_sample sample; next_call(input, &scan, &sample);)
		*ret = MIN(*ret, sample.time_ns);
	return trace_scan_check(&scan);
}

struct error *export_chrome(struct export *export, FILE *out)
{
	const struct input *input = export->input;
	struct timeline timeline = { .input = input, .json = { .out = out, .line_depth = 2 } };
	TRY(symbolizer_resolve_all(input->symbolizer, NAME_FUNCTIONS));
	TRY(find_origin(input, &timeline.origin_ns));
	if (!input->decoded.resolution_ns)
		TRY(warnings_add(&export->warnings, "no-times",
				 "the hardware trace has no times, so the timeline shows only the "
				 "order of the calls"));
	AUTO_VECTOR bool_vector is_named = { 0 };
	TRY_ALLOC(vector_resize(&is_named, input->trace->threads.count));
	timeline.is_named = is_named;
	json_begin_object(&timeline.json, NULL);
	json_put_string(&timeline.json, "displayTimeUnit", "ns");
	json_begin_array(&timeline.json, "traceEvents");
	AUTO_TRACE_SCAN struct trace_scan scan;
	trace_scan_init(&scan, input->trace, TRACE_SAMPLES);
	for (struct trace_sample sample; !ferror_unlocked(out) && next_call(input, &scan, &sample);)
		put_call(&timeline, &sample);
	TRY(put_triggers(&timeline));
	json_end_array(&timeline.json);
	json_end_object(&timeline.json);
	return trace_scan_check(&scan);
}
