#include "report/input/input.h"

#include "common/base/text.h"
#include "format/open.h"
#include "format/trace/event_merger.h"
#include "report/input/heap_samples.h"
#include "report/store/tables.h"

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
	  "a trace, a folder of them, a perf.data file or a store's URL "
	  "(default: " DEFAULT_TRACE_PATH "); - is standard input",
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
	input->symbolizer->vmlinux_path = input->options->hardware.vmlinux_path;
	if (input->options->keeps_mangled_names)
		symbolizer_keep_mangled_names(input->symbolizer);
	struct time_range span = { 0 };
	if (options->values[FILTER_TIME].count)
		TRY(input_span(input, &span));
	TRY(filter_init(&input->filter, options, span));
	TRY(filter_add_times(&input->filter, input->choice.times.items, input->choice.times.count));
	return filter_update(&input->filter, input->symbolizer);
}

static struct error *check_event_filter(const struct input *input)
{
	const bool_vector *kept = &input->filter.events;
	bool chose_nothing = input->choice.is_measured && !input->choice.extent.traces;
	if (!kept->count || memchr(kept->items, true, kept->count) || chose_nothing)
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
	if (has_times || !input->options->filter.values[FILTER_TIME].count)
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

static struct error *check_store_suffices(const struct input_options *options,
					  const string_vector *paths)
{
	struct store_url url;
	TRY(store_url_parse(paths->items[0], &url));
	if (paths->count > 1)
		return error_usage("a store is read alone, without another store or a trace");
	const string_vector *filters = options->filter.values;
	if (filters[FILTER_TIME].count)
		return error_usage("a store has sums of about a minute, so it takes no --time\n"
				   "use --since and --until");
	if (options->summed.lacking_key)
		return error_new("--sort %s needs single samples, and a store has only their sums\n"
				 "it keeps comm, pid, host, label:KEY, region, time, state and the "
				 "keys of the stack",
				 options->summed.lacking_key);
	if (options->summed.step_ns && options->summed.step_ns < STORE_SPAN_NS)
		return error_usage("a store has sums of about a minute\n"
				   "give --sort time a --time-quantum of 1m or more");
	const char *obstacle = filters[FILTER_TID].count   ? "--tid"
			       : filters[FILTER_CPU].count ? "--cpu"
			       : options->summed.is_possible
				       ? NULL
				       : options->summed.obstacle ?: "this view";
	if (!obstacle)
		return NULL;
	return error_new("%s needs single samples, and a store has only their sums\n"
			 "use a trace; a store serves the tables and trees of report, diff, and "
			 "export to folded, pprof and html",
			 obstacle);
}

static struct error *open_chosen(struct input *input, const string_vector *paths,
				 const struct load_options *load)
{
	const struct input_options *options = input->options;
	const struct summed_view *view = &options->summed;
	if (paths->count && is_store_url(paths->items[0]))
		TRY(check_store_suffices(options, paths));
	struct choice_request request = { .must_measure = options->must_measure,
					  .locator = input->locator,
					  .load = load };
	struct store_query *query = &request.query;
	TRY(filter_options_query(&options->filter, query));
	query->by_process = view->by_process || options->filter.values[FILTER_PID].count;
	query->step_ns = view->step_ns;
	query->label_keys = (string_vector){ (const char **)view->label_keys, .count = 0 };
	while (view->label_keys[query->label_keys.count])
		query->label_keys.count++;
	return chosen_traces_open(&input->choice, paths, &request, &input->trace);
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
	TRY(open_chosen(input, &paths, &load));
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
	chosen_traces_deinit(&input->choice);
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
