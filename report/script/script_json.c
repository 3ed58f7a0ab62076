/* Samples as the members of one JSON array. */
#include "format/aux/sample_flags.h"
#include "report/aggregate/sort_key.h"
#include "report/script/script.h"

static void begin_line(struct script *script, const struct script_origin *origin, const char *type)
{
	struct json_writer *json = &script->json;
	json_begin_object(json, NULL);
	json_put_string(json, "type", type);
	if (script_shows(script, SHOW_HOST))
		json_put_string(
			json, "host",
			trace_property(script->input->trace, script->recording, PROPERTY_HOST));
	if (script_shows(script, SHOW_COMM))
		json_put_string(json, "comm", origin->comm);
	if (script_shows(script, SHOW_PID))
		json_put_i64(json, "pid", (int32_t)origin->pid);
	if (script_shows(script, SHOW_TID))
		json_put_i64(json, "tid", (int32_t)origin->tid);
	if (script_shows(script, SHOW_CPU) && origin->cpu != TRACE_NONE)
		json_put_u64(json, "cpu", origin->cpu);
	if (script_shows(script, SHOW_TIME) && script->clock.kind)
		json_put_i64(json, "time_ns", script_next_time(script, origin->time_ns));
	else if (script_shows(script, SHOW_TIME))
		json_put_u64(json, "time_ns", origin->time_ns);
}

/* Writes the scratch text, and empties it. */
static void put_scratch(struct script *script, const char *key)
{
	json_put_string(&script->json, key, buffer_text(&script->scratch));
	buffer_clear(&script->scratch);
}

static void put_call_members(struct script *script, uint32_t thread, const struct call *call)
{
	const struct symbolizer *symbolizer = script->input->symbolizer;
	const struct trace_frame *frame = &symbolizer->trace->frames.items[call->frame];
	const struct resolved_frame *resolved = &symbolizer->frames.items[call->frame];
	struct json_writer *json = &script->json;
	if (script_shows(script, SHOW_IP))
		json_put_hex(json, "ip", script_address(script, thread, call->frame));
	if (script_shows(script, SHOW_SYM))
		json_put_string(json, "symbol", symbolizer->functions.items[call->function].name);
	if (script_shows(script, SHOW_SYMOFF) && resolved->function_size)
		json_put_u64(json, "symoff", frame->offset - resolved->function_offset);
	if (script_shows(script, SHOW_DSO)) {
		json_put_string(json, "dso", module_name(symbolizer->trace, frame->module));
		json_put_hex(json, "offset", frame->offset);
	}
	if (script_shows(script, SHOW_SRCLINE) || frame_is_managed(frame)) {
		json_put_string(json, "file", call->file);
		json_put_u64(json, "line", call->line);
	}
	if (call->inlined)
		json_put_bool(json, "inlined", true);
}

static void put_place(struct script *script, const struct trace_sample *sample)
{
	if (!script->calls.count)
		return;
	put_call_members(script, sample->thread, script->calls.items);
	if (!script->has_stack)
		return;
	json_begin_array(&script->json, "stack");
	vector_for_each(call, &script->calls) {
		json_begin_object(&script->json, NULL);
		put_call_members(script, sample->thread, call);
		json_end_object(&script->json);
	}
	json_end_array(&script->json);
	json_put_string(&script->json, "stack_end",
			stack_end_name(sample_stack_end(sample->flags)));
}

static void put_payload(struct script *script, const struct trace_sample *sample)
{
	struct json_writer *json = &script->json;
	if (script_shows(script, SHOW_TRACE) && sample->raw.size) {
		if (script->tracepoints.text) {
			json_put_string(json, "trace", script->tracepoints.text);
			tracepoint_put_json(&script->tracepoints, json);
		} else {
			script_put_hex(sample->raw, &script->scratch);
			put_scratch(script, "raw");
		}
	}
	if (script_shows(script, SHOW_ADDR)) {
		json_put_hex(json, "addr", sample->data_addr);
		const struct function *data =
			symbolizer_function(script->input->symbolizer, sample->data_frame);
		json_put_string(json, "data_symbol",
				data->flags & FUNCTION_UNNAMED ? NULL : data->name);
	}
	if (script_shows(script, SHOW_DATA_SRC)) {
		json_put_hex(json, "data_src", sample->data_source);
		script_put_data_source(sample->data_source, &script->scratch);
		put_scratch(script, "data_source");
	}
	for (enum script_field field = SHOW_WEIGHT; field <= SHOW_COUNT; field++) {
		uint64_t value;
		bool is_hex = field == SHOW_PHYS_ADDR || field == SHOW_TRANSACTION;
		if (script_shows(script, field) && script_field_number(field, sample, &value))
			(is_hex ? json_put_hex : json_put_u64)(json, script_field_name(field),
							       value);
	}
	if (script_shows(script, SHOW_AUX)) {
		script_put_hex(sample->aux, &script->scratch);
		put_scratch(script, "aux");
	}
}

static void put_registers(struct script *script, enum script_field field,
			  struct register_masks masks, struct span words)
{
	struct named_register registers[64];
	if (!script_shows(script, field) || !words.size)
		return;
	size_t count = registers_unpack(trace_arch(script->input->trace, script->recording), masks,
					words, registers);
	json_begin_object(&script->json, script_field_name(field));
	for (size_t i = 0; i < count; i++)
		json_put_hex(&script->json, registers[i].name.text, registers[i].value);
	json_end_object(&script->json);
}

static void put_branches(struct script *script, const struct trace_sample *sample)
{
	const struct symbolizer *symbolizer = script->input->symbolizer;
	struct json_writer *json = &script->json;
	json_begin_array(json, "branches");
	for (size_t i = 0; i < sample_branch_count(sample->branch_frames); i++) {
		struct sample_branch branch =
			sample_branch(sample->branch_frames, sample->branch_flags, i);
		json_begin_object(json, NULL);
		json_put_hex(json, "from",
			     script_address(script, sample->thread, branch.from_frame));
		json_put_hex(json, "to", script_address(script, sample->thread, branch.to_frame));
		json_put_string(json, "symbol_from",
				symbolizer_function(symbolizer, branch.from_frame)->name);
		json_put_string(json, "symbol_to",
				symbolizer_function(symbolizer, branch.to_frame)->name);
		if (branch.flags & 3)
			json_put_bool(json, "mispredicted", branch.flags & 1);
		json_put_u64(json, "cycles", branch.flags >> 4 & 0xffff);
		json_end_object(json);
	}
	json_end_array(json);
}

static void print_sample(struct script *script, const struct script_origin *origin,
			 const struct trace_sample *sample)
{
	const struct trace *trace = script->input->trace;
	const struct trace_event *event = &trace->events.items[sample->event];
	begin_line(script, origin, "sample");
	if (script_shows(script, SHOW_EVENT))
		json_put_string(&script->json, "event", event_name(trace, sample->event));
	if (script_shows(script, SHOW_PERIOD))
		json_put_u64(&script->json, "period", sample->period);
	if (sample->flags & SAMPLE_MEMBER)
		json_put_bool(&script->json, "member", true);
	if (sample->flags & PERF_RECORD_MISC_EXACT_IP)
		json_put_bool(&script->json, "exact", true);
	if (script_shows(script, SHOW_REGION) && sample->region) {
		region_put_path(trace, sample->region, &script->scratch);
		put_scratch(script, "region");
	}
	const char *step = step_kind_name(sample_step_kind(sample->flags));
	if (script_shows(script, SHOW_FLAGS) && event->flags & EVENT_DECODED && *step)
		json_put_string(&script->json, "flags", step);
	put_place(script, sample);
	put_payload(script, sample);
	put_registers(script, SHOW_UREGS, user_register_masks(event), sample->user_regs);
	put_registers(script, SHOW_IREGS, interrupt_register_masks(event), sample->interrupt_regs);
	if (script_shows(script, SHOW_BRSTACK) || script_shows(script, SHOW_BRSTACKSYM))
		put_branches(script, sample);
	json_end_object(&script->json);
}

static void print_record(struct script *script, const struct script_origin *origin,
			 const char *type, const char *details)
{
	begin_line(script, origin, type);
	json_put_string(&script->json, "details", details);
	json_end_object(&script->json);
}

const struct script_printer script_json_printer = { print_sample, print_record };
