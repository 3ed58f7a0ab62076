#include "report/info/info.h"

static void put_id(struct json_writer *json, const char *key, uint32_t id)
{
	if (id == TRACE_NONE)
		json_put_null(json, key);
	else
		json_put_u64(json, key, id);
}

static void put_event(struct json_writer *json, const struct trace_info *info, uint32_t id)
{
	const struct trace_event *event = &info->trace->events.items[id];
	const struct event_sum *sum = &info->sums.events.items[id];
	json_begin_object(json, NULL);
	json_put_string(json, "name", event_name(info->trace, id));
	json_put_string(json, "requested", *event->requested ? event->requested : event->name);
	json_put_u64(json, "samples", sum->samples);
	json_put_u64(json, "period", sum->period);
	json_put_u64(json, "exact_samples", sum->exact);
	json_put_string(json, "leader",
			event->leader ? event_name(info->trace, event->leader) : NULL);
	json_put_string(json, "pmu", event->pmu);
	json_put_u64(json, "type", event->attr.type);
	json_put_hex(json, "config", event->attr.config);
	json_put_hex(json, "config1", event->attr.config1);
	json_put_hex(json, "sample_type", event->attr.sample_type);
	json_put_u64(json, "precise_ip", event->attr.precise_ip);
	json_put_u64(json, event->attr.freq ? "sample_freq" : "sample_period",
		     event->attr.sample_period);
	json_begin_object(json, "stacks");
	for (enum stack_end end = 0; end < STACK_END_COUNT; end++)
		json_put_u64(json, stack_end_name(end), sum->stack_ends[end]);
	json_end_object(json);
	json_end_object(json);
}

static void put_recording(struct json_writer *json, const struct trace_info *info, uint32_t index)
{
	static const char *const properties[] = {
		PROPERTY_TOOL,	 PROPERTY_COMMAND, PROPERTY_TARGET, PROPERTY_HOST,  PROPERTY_ARCH,
		PROPERTY_KERNEL, PROPERTY_CPU,	   PROPERTY_CPUID,  PROPERTY_CLOCK,
	};
	const struct trace *trace = info->trace;
	const struct trace_recording *recording = &trace->recordings.items[index];
	json_begin_object(json, NULL);
	json_put_string(json, "path", recording->path);
	json_put_u64(json, "bytes", recording->bytes.size);
	json_put_u64(json, "version", recording->version);
	json_put_bool(json, "complete", recording->complete);
	json_put_u64(json, "damaged_parts", recording->damaged_parts);
	for (size_t i = 0; i < ARRAY_SIZE(properties); i++)
		json_put_string(json, properties[i], trace_property(trace, index, properties[i]));
	uint64_t number;
	if (trace_property_number(trace, index, PROPERTY_CPUS, &number))
		json_put_u64(json, "cpus", number);
	if (trace_property_number(trace, index, PROPERTY_EXIT_STATUS, &number))
		json_put_u64(json, "exit_status", number);
	json_put_u64(json, "start_ns", info->spans.items[index].start_ns);
	json_put_u64(json, "end_ns", info->spans.items[index].end_ns);
	json_begin_array(json, "labels");
	struct cursor labels = cursor_of(labels_of_recording(trace, index).recording);
	for (const char *label; (label = labels_next(&labels));)
		json_put_string(json, NULL, label);
	json_end_array(json);
	json_begin_array(json, "notes");
	vector_for_each(notice, &trace->notices) {
		if (notice->kind == NOTICE_NOTE && notice->recording == index)
			json_put_string(json, NULL, notice->text);
	}
	json_end_array(json);
	json_end_object(json);
}

static void put_aux_stream(struct json_writer *json, const struct trace *trace,
			   const struct aux_stream *stream)
{
	json_begin_object(json, NULL);
	json_put_u64(json, "stream", stream->first_piece.stream);
	json_put_string(json, "event", event_name(trace, stream->first_piece.event));
	put_id(json, "cpu", stream->first_piece.cpu);
	put_id(json, "tid", stream->first_piece.tid);
	json_put_u64(json, "bytes", stream->bytes);
	json_put_u64(json, "snapshots", stream->snapshots);
	json_begin_array(json, "gaps");
	vector_for_each(gap, &stream->gaps) {
		json_begin_object(json, NULL);
		json_put_u64(json, "position", gap->position);
		json_put_u64(json, "time_ns", gap->time_ns);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

static void put_binaries(struct json_writer *json, const struct trace_info *info)
{
	json_begin_array(json, "binaries");
	for (size_t id = 1; id < info->trace->modules.count; id++) {
		const struct trace_module *module = &info->trace->modules.items[id];
		json_begin_object(json, NULL);
		json_put_string(json, "name", module->name);
		json_put_string(json, "path", module->path);
		if (module->identity.kind != IDENTITY_NONE)
			json_put_string(
				json, module->identity.kind == IDENTITY_HASH ? "hash" : "build_id",
				identity_text(&module->identity).text);
		json_put_u64(json, "samples", info->module_samples.items[id]);
		json_end_object(json);
	}
	json_end_array(json);
}

void trace_info_print_json(const struct trace_info *info, FILE *out)
{
	const struct trace *trace = info->trace;
	struct json_writer json = { .out = out, .line_depth = 3 };
	json_begin_object(&json, NULL);
	json_put_u64(&json, "samples", info->samples);
	json_put_u64(&json, "lost", trace_lost_samples(trace));
	json_put_u64(&json, "lost_switch_records", trace_total(trace, TALLY_LOST_SWITCHES));
	json_put_u64(&json, "thinned_waits", trace_total(trace, TALLY_THINNED_WAITS));
	json_put_u64(&json, "throttled", trace_total(trace, TALLY_THROTTLES));
	json_put_bool(&json, "complete", info->complete);
	json_begin_array(&json, "events");
	for (uint32_t id = 0; id < trace->events.count; id++) {
		if (trace_info_lists_event(info, id))
			put_event(&json, info, id);
	}
	json_end_array(&json);
	json_begin_array(&json, "recordings");
	for (uint32_t index = 0; index < trace->recordings.count; index++)
		put_recording(&json, info, index);
	json_end_array(&json);
	json_begin_array(&json, "aux");
	vector_for_each(stream, &info->aux_streams)
		put_aux_stream(&json, trace, stream);
	json_end_array(&json);
	json_begin_object(&json, "holds");
	for (enum holding_kind kind = 0; kind < HOLDING_COUNT; kind++)
		json_put_u64(&json, info->holdings[kind].key, info->holdings[kind].count);
	json_end_object(&json);
	put_binaries(&json, info);
	warnings_put_json(&info->warnings, &json);
	json_end_object(&json);
}
