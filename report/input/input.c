#include "report/input/input.h"

#include "common/base/text.h"
#include "format/open.h"
#include "format/trace/event_merger.h"
#include "report/input/heap_samples.h"

static struct error *choose_inlines(void *field, UNUSED const char *value)
{
	struct input_options *options = field;
	options->inlines = INLINE_ALWAYS;
	options->filter.match_inlined = true;
	return NULL;
}

static struct error *refuse_inlines(void *field, UNUSED const char *value)
{
	struct input_options *options = field;
	options->inlines = INLINE_NEVER;
	options->filter.match_inlined = false;
	return NULL;
}

static struct error *ignore(UNUSED void *field, UNUSED const char *value)
{
	return NULL;
}

const struct option_spec input_option_specs[] = {
	{ 'i', "input", "FILE",
	  "a trace, a folder of them or a perf.data file (default: " DEFAULT_TRACE_PATH
	  "); - is standard input",
	  OPTION_AT(LIST, struct input_options, paths) },
	/* perf needs this for another user's file. */
	{ 'f', "force", NULL, NULL, .kind = OPTION_CALLBACK, .parse = ignore },
	{ 0 },
};

const char *const frame_kind_names[] = { "all", "native", "managed", NULL };

const struct option_spec stack_option_specs[] = {
	{ 0, "inline", NULL, "show inlined calls as functions, as trees and exports do by default",
	  .kind = OPTION_CALLBACK, .parse = choose_inlines },
	{ 0, "no-inline", NULL, "show real functions only", .kind = OPTION_CALLBACK,
	  .parse = refuse_inlines },
	FRAMES_OPTION,
	{ 0, "max-stack", "N", "use only the N innermost frames of each stack",
	  OPTION_AT(NUMBER, struct input_options, max_stack) },
	DEMANGLE_OPTION,
	{ 0, "demangle", NULL, NULL, .kind = OPTION_CALLBACK, .parse = ignore },
	{ 0 },
};

void input_options_deinit(struct input_options *options)
{
	vector_deinit(&options->paths);
	filter_options_deinit(&options->filter);
	locator_options_deinit(&options->locator);
}

static struct error *prepare(struct input *input)
{
	const struct filter_options *options = &input->options->filter;
	TRY(frame_choice_apply(&input->frame_choice, input->options->frames, input->trace));
	TRY(symbolizer_create(input->trace, input->locator, &input->symbolizer));
	if (input->options->keeps_mangled_names)
		symbolizer_keep_mangled_names(input->symbolizer);
	struct time_range span = { 0 };
	if (options->values[FILTER_TIME].count)
		TRY(input_span(input, &span));
	TRY(filter_init(&input->filter, options, span));
	return filter_update(&input->filter, input->symbolizer);
}

static struct error *check_event_filter(const struct input *input)
{
	const bool_vector *kept = &input->filter.events;
	if (!kept->count || memchr(kept->items, true, kept->count))
		return NULL;
	AUTO_BUFFER struct buffer names = { 0 };
	for (size_t id = 1; id < input->trace->events.count; id++) {
		const struct trace_event *event = &input->trace->events.items[id];
		if (!(event->flags & EVENT_SIDE_BAND))
			buffer_printf(&names, "%s%s", names.size ? ", " : "", event->name);
	}
	return error_new("--event %s matches nothing in the trace\nits events are: %s",
			 input->options->filter.values[FILTER_EVENT].items[0],
			 names.size ? buffer_text(&names) : "none");
}

static struct error *check_frames(const struct input *input)
{
	if (input->options->frames != FRAMES_MANAGED || trace_has_managed_frames(input->trace))
		return NULL;
	return error_new(
		"--frames managed leaves nothing: the trace has no managed frames\n"
		"'pmrec record -g' records Python's, and a plain report says if it could not");
}

static struct error *check_time_filter(const struct input *input)
{
	bool has_times = false;
	vector_for_each(event, &input->trace->events)
		has_times |= (event->attr.sample_type & PERF_SAMPLE_TIME) != 0;
	if (has_times || !input->filter.times.count)
		return NULL;
	return error_new("--time cannot apply: the samples were recorded without times");
}

/* What the command asks for, as far as the filters allow it. */
static struct error *choose_load_options(const struct input_options *options,
					 struct load_options *ret)
{
	struct load_options load = options->load;
	load.leaves_only &= !options->filter.match_callers && options->frames != FRAMES_MANAGED;
	load.rewrites_stacks = options->frames != FRAMES_ALL;
	/* An event that is named more closely than its merged name would be is to be seen alone. */
	vector_for_each(list, &options->filter.values[FILTER_EVENT]) {
		for (const char *name = *list; *name; name += strcspn(name, ",")) {
			name += *name == ',';
			bool has_sampling;
			TRY(event_name_has_sampling(name, &has_sampling));
			load.keep_sampling_apart |= has_sampling;
			load.join_twins &= !event_name_has_core_type(name);
		}
	}
	*ret = load;
	return NULL;
}

/*
 * Waits, and amounts that pmrec measures itself such as allocations, are charged to a caller of
 * the sampled function, so even a flat view of them needs whole stacks.
 */
static bool has_events_by_origin(const struct trace *trace)
{
	vector_for_each(event, &trace->events) {
		if (event->flags & ~(EVENT_SIDE_BAND | EVENT_AUX) || event->unit != UNIT_UNSTATED)
			return true;
	}
	return false;
}

struct error *input_open(struct input *input, const struct input_options *options,
			 const struct operands *operands)
{
	*input = (struct input){ .options = options };
	AUTO_VECTOR string_vector paths = { 0 };
	vector_for_each(path, &options->paths)
		TRY_ALLOC(vector_push(&paths, *path));
	for (size_t i = 0; operands && i < operands->count; i++)
		TRY_ALLOC(vector_push(&paths, operands->items[i]));
	TRY(locator_create(&options->locator, &input->locator));
	struct load_options load;
	TRY(choose_load_options(options, &load));
	TRY(trace_open(paths.items, paths.count, input->locator, &load, &input->trace));
	if (has_events_by_origin(input->trace) ||
	    (options->needs_managed_frames && trace_has_managed_frames(input->trace)))
		TRY(trace_load_callers(input->trace));
	TRY(check_frames(input));
	TRY(hardware_trace_decode(input->trace, input->locator, &options->hardware,
				  &input->decoded));
	TRY(prepare(input));
	TRY(check_time_filter(input));
	TRY(heap_samples_derive(input->trace, &input->filter));
	return check_event_filter(input);
}

struct error *input_open_stream(struct input *input, const struct input_options *options)
{
	*input = (struct input){ .options = options };
	TRY(locator_create(&options->locator, &input->locator));
	TRY(trace_create(&input->trace));
	struct load_options load;
	TRY(choose_load_options(options, &load));
	trace_set_options(input->trace, &load);
	return prepare(input);
}

void input_deinit(struct input *input)
{
	filter_deinit(&input->filter);
	frame_choice_deinit(&input->frame_choice);
	symbolizer_destroy(input->symbolizer);
	trace_destroy(input->trace);
	locator_destroy(input->locator);
	*input = (struct input){ 0 };
}

struct error *input_feed(struct input *input, struct span bytes)
{
	TRY(trace_feed(input->trace, bytes));
	TRY(frame_choice_apply(&input->frame_choice, input->options->frames, input->trace));
	return filter_update(&input->filter, input->symbolizer);
}

static struct error *measure_chunk(struct block_reader *reader, struct time_range *ret)
{
	const struct columns *columns;
	TRY(block_reader_next(reader, &columns));
	for (size_t row = 0; row < columns->count; row++) {
		uint64_t time_ns = columns->values[COLUMN_TIME][row];
		time_range_include(ret, (struct time_range){ time_ns, time_ns });
	}
	return NULL;
}

/* For a recording that does not state its span, such as one whose recorder was killed. */
static struct error *measure_span(const struct trace *trace, uint32_t recording,
				  struct time_range *ret)
{
	AUTO_DESTROY(block_reader) struct block_reader *reader = NULL;
	TRY(block_reader_create(trace, &reader));
	*ret = (struct time_range){ 0 };
	vector_for_each(block, &trace->blocks) {
		if (block->recording != recording)
			continue;
		block_reader_start(reader, block, TRACE_SAMPLES, BIT(COLUMN_TIME));
		while (!block_reader_is_done(reader))
			TRY_OPTIONAL(measure_chunk(reader, ret));
	}
	return NULL;
}

struct error *recording_span(const struct trace *trace, uint32_t recording, struct time_range *ret)
{
	const char *start = trace_property(trace, recording, PROPERTY_SPAN_START);
	const char *end = trace_property(trace, recording, PROPERTY_SPAN_END);
	if (start && end && text_to_u64(start, &ret->start_ns) && text_to_u64(end, &ret->end_ns) &&
	    ret->start_ns <= ret->end_ns)
		return NULL;
	return measure_span(trace, recording, ret);
}

struct error *input_span(const struct input *input, struct time_range *ret)
{
	*ret = (struct time_range){ 0 };
	for (size_t recording = 0; recording < input->trace->recordings.count; recording++) {
		struct time_range span;
		TRY(recording_span(input->trace, recording, &span));
		time_range_include(ret, span);
	}
	return NULL;
}

bool input_expand_stack(const struct input *input, uint32_t stack, bool inlines, call_vector *ret)
{
	ret->count = 0;
	uint64_t allowed = input->options->max_stack ?: UINT64_MAX;
	do {
		const struct trace_stack *node = &input->trace->stacks.items[stack];
		if (!symbolizer_expand(input->symbolizer, node->frame, inlines, ret))
			return false;
		stack = node->caller;
	} while (stack && --allowed);
	return true;
}

bool input_next_sample(const struct input *input, struct trace_scan *scan, struct trace_sample *ret)
{
	scan->wanted |= input->filter.columns | BIT(COLUMN_EVENT) | BIT(COLUMN_PERIOD);
	while (trace_scan_next(scan, ret)) {
		if (filter_keeps_context(&input->filter, ret) &&
		    filter_keeps_stack(&input->filter, ret->event, ret->stack)) {
			filter_trim_wait(&input->filter, ret);
			ret->flags = frame_choice_flags(input->options->frames, ret->flags);
			return true;
		}
	}
	return false;
}

bool recorded_by_pmrec(const struct trace *trace, uint32_t recording)
{
	const char *tool = trace_property(trace, recording, PROPERTY_TOOL);
	return !tool || text_starts_with(tool, "pmrec");
}
