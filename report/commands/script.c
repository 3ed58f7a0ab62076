/* pmrec script: its command line, and the walk over the samples. */
#include "common/cli/message.h"
#include "report/aggregate/sum_names.h"
#include "report/commands/commands.h"
#include "report/info/perf_header.h"
#include "report/script/sample_order.h"
#include "report/script/script_records.h"
#include "report/waits/weighting.h"

struct arguments {
	enum output_format format;
	struct field_choice fields;
	struct record_choice records;
	struct weighting_options weighting;
	struct header_choice header;
	bool nanoseconds;
	bool relative_times;
	bool delta_times;
	bool hide_stacks;
	bool no_pager;
};

static struct error *parse_fields(void *field, const char *value)
{
	return field_choice_parse(field, value);
}

#define AT(kind, member) OPTION_AT(kind, struct arguments, member)

static const struct option_spec specs[] = {
	{ 'F', "fields", "FIELDS",
	  "what to show, such as comm,pid,time,sym; +srcline adds to the default and -period "
	  "takes from it",
	  AT(CALLBACK, fields), .parse = parse_fields },
	{ 0, "format", "FORMAT", "text or json", AT(CHOICE, format), .choices = record_formats },
	{ 0, "ns", NULL, "show times to the nanosecond", AT(FLAG, nanoseconds) },
	{ 0, "reltime", NULL, "count times from the first line", AT(FLAG, relative_times) },
	{ 0, "deltatime", NULL, "count each time from the line before", AT(FLAG, delta_times) },
	{ 'G', "hide-call-graph", NULL, "show one line for each sample", AT(FLAG, hide_stacks) },
	{ 0, "show-switch-events", NULL, "also list context switches", AT(FLAG, records.switches) },
	{ 0, "show-task-events", NULL, "also list forks, execs and exits",
	  AT(FLAG, records.tasks) },
	{ 0, "show-mmap-events", NULL, "also list mappings", AT(FLAG, records.mappings) },
	{ 0, "show-lost-events", NULL, "also list losses and throttling",
	  AT(FLAG, records.losses) },
	{ 0, "show-all-events", NULL, "list every kernel record", AT(FLAG, records.all) },
	{ 0, "no-pager", NULL, "print straight to the terminal", AT(FLAG, no_pager) },
	{ 0 },
};

static void script_deinit(struct script *script)
{
	tracepoint_decoder_deinit(&script->tracepoints);
	vector_deinit(&script->calls);
	text_cache_deinit(&script->texts);
	buffer_deinit(&script->line);
	buffer_deinit(&script->scratch);
}

static struct error *find_calls(struct script *script, const struct trace_sample *sample)
{
	const struct input *input = script->input;
	const struct trace_stack *leaf = &input->trace->stacks.items[sample->stack];
	uint64_t sample_type = input->trace->events.items[sample->event].attr.sample_type;
	script->calls.count = 0;
	script->has_stack = false;
	if (!(script->fields & (BIT(SHOW_IP) | BIT(SHOW_SYM) | BIT(SHOW_DSO) | BIT(SHOW_SRCLINE))))
		return NULL;
	script->has_stack =
		!script->hide_stacks && (leaf->caller || sample_type & PERF_SAMPLE_CALLCHAIN ||
					 sample_stack_end(sample->flags) != STACK_NONE);
	TRY_ALLOC(script->has_stack
			  ? input_expand_stack(input, sample->stack, input_expands_inlines(input),
					       &script->calls)
			  : symbolizer_expand(input->symbolizer, leaf->frame,
					      input->options->inlines == INLINE_ALWAYS,
					      &script->calls));
	return NULL;
}

static struct error *list_samples(struct script *script, const struct arguments *arguments)
{
	const struct trace *trace = script->input->trace;
	const struct script_printer *printer =
		arguments->format == FORMAT_JSON ? &script_json_printer : &script_text_printer;
	AUTO(record_lister_deinit) struct record_lister records;
	TRY(record_lister_init(&records, script, printer, arguments->records));
	AUTO(sample_order_deinit) struct sample_order order;
	sample_order_init(&order, script->input, ALL_COLUMNS & ~BIT(COLUMN_USER_STACK));
	AUTO_VECTOR u64_vector fields = { 0 };
	for (uint32_t event = 0; event < trace->events.count; event++)
		TRY_ALLOC(vector_push(&fields, field_choice_apply(&script->choice, trace, event)));
	for (struct sample_source *next;
	     !ferror_unlocked(script->out) && (next = sample_order_next(&order));) {
		const struct trace_sample *sample = &next->sample;
		TRY(record_lister_advance(&records, next->scan.recording, sample));
		script->recording = next->scan.recording;
		script->fields = fields.items[sample->event];
		TRY(find_calls(script, sample));
		if ((script->choice.added | ~script->choice.removed) & BIT(SHOW_TRACE))
			TRY(tracepoint_decode(&script->tracepoints, &next->scan, sample));
		struct script_origin origin = { thread_comm(trace, sample->thread),
						thread_pid(trace, sample->thread),
						trace->threads.items[sample->thread].tid,
						sample->cpu, sample->time_ns };
		printer->sample(script, &origin, sample);
	}
	TRY(sample_order_check(&order));
	TRY(record_lister_advance(&records, 0, NULL));
	return error_first(buffer_check(&script->line), buffer_check(&script->scratch));
}

static struct error *resolve(struct input *input, const struct arguments *arguments)
{
	AUTO_SUMS struct sums sums = { 0 };
	TRY(sums_add(&sums, input));
	bool has_stacks = false;
	vector_for_each(event, &sums.events)
		has_stacks |= event_sum_has_stacks(event) && !arguments->hide_stacks;
	enum name_detail detail =
		arguments->fields.added & BIT(SHOW_SRCLINE) ? NAME_LINES : NAME_FUNCTIONS;
	if (has_stacks ? input_expands_inlines(input) : input->options->inlines == INLINE_ALWAYS)
		detail = NAME_INLINES;
	TRY(sums_resolve(&sums, input, has_stacks, detail));
	/* For the frames of branches and data. */
	TRY(symbolizer_resolve_all(input->symbolizer, NAME_FUNCTIONS));
	return warnings_collect_and_print(input, &sums);
}

static struct error *print(struct input *input, const struct arguments *arguments)
{
	TRY(resolve(input, arguments));
	AUTO_TERMINAL struct terminal terminal;
	terminal_init(&terminal, stdout);
	bool is_json = arguments->format == FORMAT_JSON;
	if (!arguments->no_pager && !is_json)
		terminal_start_pager(&terminal);
	if (arguments->header.is_wanted)
		TRY(perf_header_print(input, is_json ? stderr : terminal.out));
	AUTO(script_deinit)
	struct script script = {
		.input = input,
		.out = terminal.out,
		.json = { .out = terminal.out, .line_depth = 1 },
		.choice = arguments->fields,
		.nanoseconds = arguments->nanoseconds,
		.clock.kind = arguments->delta_times	  ? TIME_SINCE_LAST
			      : arguments->relative_times ? TIME_SINCE_FIRST
							  : TIME_AS_RECORDED,
		.hide_stacks = arguments->hide_stacks,
		.tracepoints = { .input = input, .text_only = !is_json },
	};
	if (is_json) {
		/* Text leaves the pid out only because perf's does. */
		script.choice.added |= BIT(SHOW_PID) & ~script.choice.removed;
		json_begin_array(&script.json, NULL);
	}
	struct error *err = list_samples(&script, arguments);
	script_flush(&script);
	TRY(err);
	if (is_json)
		json_end_array(&script.json);
	if (script.tracepoints.problem)
		message_print("warning", "tracepoint fields are shown as raw bytes: %s",
			      script.tracepoints.problem);
	if (script.tracepoints.listed_event)
		message_print("warning",
			      "the fields of %s are shown as name=value: its print format is "
			      "damaged, or uses something that only the kernel can evaluate",
			      script.tracepoints.listed_event);
	return NULL;
}

static struct error *run(int argc, char **argv)
{
	struct arguments arguments = { 0 };
	AUTO_INPUT_OPTIONS struct input_options input_options = { .hardware.itrace =
									  ITRACE_LISTING };
	const struct option_group groups[] = {
		{ "Options", specs, &arguments },
		{ NULL, perf_header_specs, &arguments.header },
		WEIGHTING_GROUP(&arguments.weighting),
		ITRACE_GROUP(&input_options),
		INPUT_GROUPS(&input_options),
	};
	const struct command_line line = {
		.name = "script",
		.synopsis = "[OPTIONS] [TRACE...]",
		.description = "Lists the samples one by one.\n",
		COMMON_OPTIONS("fields", "format", "event", "input", "hide-call-graph"),
		.examples = "  pmrec script                             every sample, as perf "
			    "shows it\n"
			    "  pmrec script -F tid,time,sym,srcline     chosen fields\n"
			    "  pmrec script --format json | jq '.[0]'   for a program\n",
		.groups = groups,
		.group_count = ARRAY_SIZE(groups),
	};
	struct operands operands;
	TRY(options_parse(&line, argc, argv, &operands));
	if (operands.helped)
		return NULL;
	/* This is for the sums behind the warnings. The samples keep their own threads. */
	input_options.threads = THREADS_BY_NAME;
	AUTO_INPUT struct input input = { 0 };
	if (arguments.header.is_alone)
		input_options.hardware.itrace.events = 0;
	TRY(input_open(&input, &input_options, &operands));
	if (arguments.header.is_alone)
		return perf_header_print(&input, stdout);
	TRY(weighting_apply(&input, &arguments.weighting));
	return print(&input, &arguments);
}

int script_command(int argc, char **argv)
{
	return message_finish(run(argc, argv));
}
