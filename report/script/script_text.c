/* Samples as text, laid out like `perf script`, so that the tools that parse that can read it. */
#include <inttypes.h>

#include "common/cli/digits.h"
#include "common/cli/escape.h"
#include "format/aux/sample_flags.h"
#include "report/aggregate/call_tree.h"
#include "report/aggregate/sort_key.h"
#include "report/script/script.h"

#define COMM_COLUMNS 16
/* Text is written in pieces of this size. */
#define FLUSH_BYTES (32 * KIB)

static void put_comm(struct script *script, const char *comm)
{
	struct buffer *line = &script->line;
	/* Parsers find the start of a stack by a line that begins with the name itself. */
	if (!script->has_stack)
		buffer_printf(line, "%*s",
			      COMM_COLUMNS - (int)MIN(escape_width(comm), COMM_COLUMNS), "");
	escape_text(line, comm, script->has_stack && strchr("# ", *comm) ? "# " : NULL);
	buffer_put_text(line, script->has_stack && !comm[1] ? "  " : " ");
}

static void put_task(struct script *script, const struct script_origin *origin)
{
	struct buffer *line = &script->line;
	if (script_shows(script, SHOW_HOST)) {
		escape_text(line,
			    trace_property(script->input->trace, script->recording, PROPERTY_HOST)
				    ?: "[unknown]",
			    NULL);
		buffer_put_text(line, " ");
	}
	if (script_shows(script, SHOW_COMM))
		put_comm(script, origin->comm);
	if (script_shows(script, SHOW_PID))
		buffer_printf(line, script_shows(script, SHOW_TID) ? "%5d/" : "%5d ",
			      (int)origin->pid);
	if (script_shows(script, SHOW_TID))
		buffer_printf(line, script_shows(script, SHOW_PID) ? "%-5d " : "%5d ",
			      (int)origin->tid);
	if (script_shows(script, SHOW_CPU) && origin->cpu != TRACE_NONE)
		buffer_printf(line, "[%03" PRIu32 "] ", origin->cpu);
}

static void put_origin(struct script *script, const struct script_origin *origin)
{
	struct buffer *line = &script->line;
	/* A name is a lasting string of the trace, so its address stands for it. */
	const uint64_t words[] = { (uintptr_t)origin->comm, script->fields,
				   map_pair(origin->pid, origin->tid),
				   map_pair(origin->cpu, script->recording), script->has_stack };
	struct span key = span_of(words, sizeof(words));
	if (!text_cache_recall(&script->texts, key, line)) {
		size_t start = line->size;
		put_task(script, origin);
		text_cache_remember(&script->texts, key, line, start);
	}
	if (!script_shows(script, SHOW_TIME))
		return;
	uint64_t time_ns = origin->time_ns;
	int64_t relative_ns = script->clock.kind ? script_next_time(script, time_ns) : 0;
	if (script->clock.kind)
		time_ns = relative_ns < 0 ? -(uint64_t)relative_ns : (uint64_t)relative_ns;
	uint64_t fraction_ns = time_ns % NS_PER_SECOND;
	if (relative_ns < 0)
		buffer_put_text(line, "   -");
	buffer_put_decimal(line, time_ns / NS_PER_SECOND, relative_ns < 0 ? 1 : 5, ' ');
	buffer_put_text(line, ".");
	buffer_put_decimal(line, script->nanoseconds ? fraction_ns : fraction_ns / 1000,
			   script->nanoseconds ? 9 : 6, '0');
	buffer_put_text(line, ": ");
}

static void put_function(struct script *script, const struct call *call, bool with_offset)
{
	const struct symbolizer *symbolizer = script->input->symbolizer;
	const struct function *function = &symbolizer->functions.items[call->function];
	escape_text(&script->line, function->name, NULL);
	const struct resolved_frame *resolved = &symbolizer->frames.items[call->frame];
	uint64_t offset = symbolizer->trace->frames.items[call->frame].offset;
	if (with_offset && resolved->function_size)
		buffer_printf(&script->line, "+0x%" PRIx64, offset - resolved->function_offset);
}

static void put_frame_function(struct script *script, uint32_t frame)
{
	struct call call = { .frame = frame,
			     .function = script->input->symbolizer->frames.items[frame].function };
	put_function(script, &call, true);
}

static void spell_call(struct script *script, uint32_t thread, const struct call *call)
{
	const struct trace *trace = script->input->trace;
	struct buffer *line = &script->line;
	if (script_shows(script, SHOW_IP))
		buffer_printf(line, "%16" PRIx64 " ", script_address(script, thread, call->frame));
	if (script_shows(script, SHOW_SYM)) {
		put_function(script, call, script_shows(script, SHOW_SYMOFF));
		buffer_put_text(line, " ");
	}
	if (script_shows(script, SHOW_DSO)) {
		uint32_t id = trace->frames.items[call->frame].module;
		const struct trace_module *module = &trace->modules.items[id];
		bool has_path = id && !module_is_kernel(module);
		buffer_put_text(line, "(");
		escape_text(line,
			    call->inlined ? "inlined"
			    : has_path	  ? module->path
					  : module_name(trace, id),
			    " ");
		buffer_put_text(line, ") ");
	}
}

static void put_call(struct script *script, uint32_t thread, const struct call *call)
{
	uint32_t process = script->input->trace->threads.items[thread].process;
	const uint64_t words[] = { script->fields, map_pair(process, call->inlined),
				   map_pair(call->frame, call->function) };
	struct span key = span_of(words, sizeof(words));
	if (text_cache_recall(&script->texts, key, &script->line))
		return;
	size_t start = script->line.size;
	spell_call(script, thread, call);
	text_cache_remember(&script->texts, key, &script->line, start);
}

static void end_line(struct script *script)
{
	struct buffer *line = &script->line;
	while (line->size && line->data[line->size - 1] == ' ')
		line->size--;
	buffer_put_text(line, "\n");
}

static void put_source_line(struct script *script, const struct call *call)
{
	if (!script_shows(script, SHOW_SRCLINE))
		return;
	buffer_put_text(&script->line, "  ");
	escape_text(&script->line, call->file ? text_base_name(call->file) : "??", NULL);
	buffer_printf(&script->line, ":%" PRIu32 "\n", call->line);
}

/* Appends the scratch text, made safe, and empties it. */
static void put_scratch(struct script *script)
{
	escape_text(&script->line, buffer_text(&script->scratch), NULL);
	buffer_put_text(&script->line, " ");
	buffer_clear(&script->scratch);
}

static bool is_decoded(const struct script *script, const struct trace_sample *sample)
{
	return script->input->trace->events.items[sample->event].flags & EVENT_DECODED;
}

/* What a step of a hardware trace has before its address: a value, or the kind of branch or gap. */
static void put_step(struct script *script, const struct trace_sample *sample)
{
	enum step_kind kind = sample_step_kind(sample->flags);
	bool is_branch = kind < STEP_BEGIN;
	if (kind == STEP_VALUE && script_shows(script, SHOW_ADDR))
		buffer_printf(&script->line, "payload: 0x%" PRIx64 " ", sample->data_addr);
	else if (kind && script_shows(script, SHOW_FLAGS))
		buffer_printf(&script->line, "%s%-7s ",
			      is_branch && !sample->data_addr ? "tr end " : "",
			      step_kind_name(kind));
}

static void put_branch_target(struct script *script, const struct trace_sample *sample)
{
	enum step_kind kind = sample_step_kind(sample->flags);
	if (!kind || kind > STEP_BEGIN || !script_shows(script, SHOW_ADDR))
		return;
	uint32_t frame = sample->data_frame;
	struct call call = { .frame = frame,
			     .function = script->input->symbolizer->frames.items[frame].function };
	buffer_put_text(&script->line, "=> ");
	if (!script_shows(script, SHOW_IP))
		buffer_printf(&script->line, "%16" PRIx64 " ", sample->data_addr);
	put_call(script, sample->thread, &call);
}

static void put_payload(struct script *script, const struct trace_sample *sample)
{
	struct buffer *line = &script->line, *scratch = &script->scratch;
	if (script_shows(script, SHOW_TRACE) && sample->raw.size) {
		escape_text(line, script->tracepoints.text ?: "raw=", NULL);
		if (!script->tracepoints.text)
			script_put_hex(sample->raw, line);
		buffer_put_text(line, " ");
	}
	if (script_shows(script, SHOW_ADDR) && !is_decoded(script, sample)) {
		buffer_printf(line, "%16" PRIx64 " ", sample->data_addr);
		const struct function *data =
			symbolizer_function(script->input->symbolizer, sample->data_frame);
		if (script_shows(script, SHOW_SYM) && !(data->flags & FUNCTION_UNNAMED)) {
			put_frame_function(script, sample->data_frame);
			buffer_put_text(line, " ");
		}
	}
	if (script_shows(script, SHOW_DATA_SRC)) {
		script_put_data_source(sample->data_source, scratch);
		put_scratch(script);
	}
	for (enum script_field field = SHOW_WEIGHT; field <= SHOW_COUNT; field++) {
		uint64_t value;
		bool is_hex = field == SHOW_PHYS_ADDR || field == SHOW_TRANSACTION;
		if (script_shows(script, field) && script_field_number(field, sample, &value))
			buffer_printf(line, is_hex ? "%s=0x%" PRIx64 " " : "%s=%" PRIu64 " ",
				      script_field_name(field), value);
	}
	if (script_shows(script, SHOW_AUX))
		buffer_printf(line, "aux_bytes=%zu ", sample->aux.size);
}

static void put_registers(struct script *script, struct register_masks masks, struct span words)
{
	struct named_register registers[64];
	size_t count = registers_unpack(trace_arch(script->input->trace, script->recording), masks,
					words, registers);
	if (count)
		buffer_printf(&script->line, "ABI:%" PRIu64 " ", span_u64_at(words, 0));
	for (size_t i = 0; i < count; i++)
		buffer_printf(&script->line, "%s:0x%" PRIx64 " ", registers[i].name.text,
			      registers[i].value);
}

static void put_branches(struct script *script, const struct trace_sample *sample, bool by_name)
{
	struct buffer *line = &script->line;
	for (size_t i = 0; i < sample_branch_count(sample->branch_frames); i++) {
		struct sample_branch branch =
			sample_branch(sample->branch_frames, sample->branch_flags, i);
		const uint32_t ends[] = { branch.from_frame, branch.to_frame };
		for (size_t end = 0; end < ARRAY_SIZE(ends); end++) {
			if (by_name)
				put_frame_function(script, ends[end]);
			else
				buffer_printf(line, "0x%" PRIx64,
					      script_address(script, sample->thread, ends[end]));
			buffer_put_text(line, "/");
		}
		buffer_printf(line, "%c/%c/%c/%" PRIu64 " ", "-MPM"[branch.flags & 3],
			      "-X"[branch.flags >> 2 & 1], "-A"[branch.flags >> 3 & 1],
			      branch.flags >> 4 & 0xffff);
	}
}

static void put_machine_state(struct script *script, const struct trace_sample *sample)
{
	const struct trace_event *event = &script->input->trace->events.items[sample->event];
	if (script_shows(script, SHOW_UREGS))
		put_registers(script, user_register_masks(event), sample->user_regs);
	if (script_shows(script, SHOW_IREGS))
		put_registers(script, interrupt_register_masks(event), sample->interrupt_regs);
	if (script_shows(script, SHOW_BRSTACK))
		put_branches(script, sample, false);
	if (script_shows(script, SHOW_BRSTACKSYM))
		put_branches(script, sample, true);
}

static void put_stack(struct script *script, const struct trace_sample *sample)
{
	vector_for_each(call, &script->calls) {
		buffer_put_text(&script->line, "\t");
		put_call(script, sample->thread, call);
		end_line(script);
		put_source_line(script, call);
	}
	if (stack_end_is_cut(sample_stack_end(sample->flags)))
		buffer_printf(&script->line, "\t%16x " CUT_STACK_NAME " ([unknown])\n", 0);
	buffer_put_text(&script->line, "\n");
}

void script_flush(struct script *script)
{
	if (script->line.size && !script->line.failed)
		fwrite(script->line.data, 1, script->line.size, script->out);
	buffer_clear(&script->line);
}

static void flush_if_full(struct script *script)
{
	if (script->line.size >= FLUSH_BYTES)
		script_flush(script);
}

static void print_sample(struct script *script, const struct script_origin *origin,
			 const struct trace_sample *sample)
{
	const struct trace *trace = script->input->trace;
	put_origin(script, origin);
	if (script_shows(script, SHOW_PERIOD)) {
		buffer_put_decimal(&script->line, sample->period, 10, ' ');
		buffer_put_text(&script->line, " ");
	}
	if (script_shows(script, SHOW_EVENT)) {
		escape_text(&script->line, event_name(trace, sample->event), NULL);
		buffer_put_text(&script->line, ": ");
	}
	/* After the event, a word would cost the sample its weight in stackcollapse-perf.pl. */
	bool wants_region = !script->has_stack || script->choice.added & BIT(SHOW_REGION);
	if (script_shows(script, SHOW_REGION) && sample->region && wants_region) {
		buffer_put_text(&script->scratch, "region=");
		region_put_path(trace, sample->region, &script->scratch);
		put_scratch(script);
	}
	if (is_decoded(script, sample))
		put_step(script, sample);
	put_payload(script, sample);
	if (!script->has_stack && script->calls.count)
		put_call(script, sample->thread, script->calls.items);
	if (is_decoded(script, sample))
		put_branch_target(script, sample);
	put_machine_state(script, sample);
	end_line(script);
	if (script->has_stack)
		put_stack(script, sample);
	else if (script->calls.count)
		put_source_line(script, script->calls.items);
	flush_if_full(script);
}

static void print_record(struct script *script, const struct script_origin *origin,
			 const char *type, const char *details)
{
	put_origin(script, origin);
	buffer_printf(&script->line, "PERF_RECORD_%s ", type);
	escape_text(&script->line, details, NULL);
	end_line(script);
	flush_if_full(script);
}

const struct script_printer script_text_printer = { print_sample, print_record };
