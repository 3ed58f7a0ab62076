#include "report/calls/durations_view.h"

#include <sys/stat.h>

#include "common/cli/wording.h"
#include "format/aux/sample_flags.h"
#include "report/text/duration_output.h"

/* A call that spans fewer timestamps than this is timed to a tenth at best. */
#define COARSE_TICKS 10
/* Only a tracer that counts cycles has timestamps this close. */
#define CYCLE_COUNTED_NS 100
/* A table that nobody has asked for is made only up to this many instructions. */
#define MOST_INSTRUCTIONS_UNASKED 200000000

struct durations_view {
	const struct view_request *request;
	struct duration_table table;
	/* Calls whose end was not seen, and those too short for the trace's clock. */
	uint64_t unfinished;
	uint64_t coarse;
	struct warnings warnings;
};

static void durations_view_deinit(struct durations_view *view)
{
	duration_table_deinit(&view->table);
	warnings_deinit(&view->warnings);
}

static struct error *add_call(struct durations_view *view, const struct trace_sample *sample)
{
	const struct sums *sums = &view->table.sums;
	uint64_t resolution_ns = view->request->input->decoded.resolution_ns;
	struct sum_key key = { .event = sample->event,
			       .thread = sample->thread,
			       .stack = sample->stack,
			       .cpu = sums->by & SUM_BY_CPU ? sample->cpu : 0 };
	if (sums->by & SUM_BY_SLICE)
		key.slice = time_slices_find(&sums->slices, sample->time_ns);
	struct duration duration = { .thread = sample->thread,
				     .start_ns = sample->time_ns,
				     .count = 1,
				     .is_untimed = sample->flags & SAMPLE_CALL_NO_END };
	view->unfinished += duration.is_untimed;
	if (!duration.is_untimed) {
		duration.length_ns = duration.total_ns = sample->period;
		view->coarse += sample->period / COARSE_TICKS < resolution_ns;
	}
	return duration_table_add(&view->table, &key, &duration);
}

static struct error *add_calls(struct durations_view *view)
{
	struct input *input = view->request->input;
	TRY(sort_keys_plan_sums(&view->table.keys, input, view->request->time_quantum_ns,
				&view->table.sums));
	AUTO_TRACE_SCAN struct trace_scan scan;
	trace_scan_init(&scan, input->trace, TRACE_SAMPLES);
	scan.wanted = CALL_COLUMNS;
	for (struct trace_sample sample; input_next_sample(input, &scan, &sample);) {
		if (input->trace->events.items[sample.event].flags & EVENT_DECODED &&
		    !(sample.flags & SAMPLE_CALL_NO_START))
			TRY(add_call(view, &sample));
	}
	TRY(trace_scan_check(&scan));
	return duration_table_finish(&view->table, input);
}

static struct error *collect_warnings(struct durations_view *view)
{
	const struct input *input = view->request->input;
	uint64_t resolution_ns = input->decoded.resolution_ns;
	TRY(warnings_collect_recorded(&view->warnings, input->trace));
	if (!view->table.count)
		return warnings_add(&view->warnings, "no-samples", "no call was decoded");
	if (!resolution_ns)
		return warnings_add(
			&view->warnings, "no-times",
			"the hardware trace has no times, so only the counts are known\n"
			"record Intel PT with the terms tsc=1 and cyc=1; CoreSight needs "
			"timestamp=1 "
			"and a CPU of Armv8.4 or later");
	double coarse = percent_of(view->coarse, view->table.count);
	if (coarse < NOTABLE_PERCENT)
		return NULL;
	return warnings_add(
		&view->warnings, "coarse-times",
		"the trace's clock advances about every %s, so the %.1f%% of calls under "
		"%s are timed coarsely%s",
		text_of_duration(resolution_ns).text, coarse,
		text_of_duration(resolution_ns * COARSE_TICKS).text,
		resolution_ns < CYCLE_COUNTED_NS
			? ""
			: "\nthe term cyc=1 gives the finest times, as in intel_pt/cyc=1/u");
}

static struct error *print_summary(const struct durations_view *view)
{
	const struct terminal *terminal = view->request->terminal;
	const struct input *input = view->request->input;
	TRY(header_print(terminal, input));
	TRY(header_print_warnings(terminal, &view->warnings));
	fprintf(terminal->out, "\n%s", count_of(view->table.count, "call").text);
	fprintf(terminal->out, " in %s", count_of(input->decoded.instructions, "instruction").text);
	if (view->unfinished)
		fprintf(terminal->out, "; %s without a duration, as their end was not traced",
			text_of_count(view->unfinished).text);
	return print_filter_and_newline(input, terminal->out);
}

struct error *durations_view_print(const struct view_request *request)
{
	AUTO(durations_view_deinit)
	struct durations_view view = { .request = request, .table.keys = request->keys };
	TRY(add_calls(&view));
	TRY(collect_warnings(&view));
	struct duration_output output = { .table = &view.table,
					  .trace = request->input->trace,
					  .terminal = request->terminal,
					  .subject = "calls",
					  .percent_limit = request->percent_limit,
					  .are_nested = true };
	if (request->format != FORMAT_TEXT)
		return duration_print_data(&output, request->format, &view.warnings);
	TRY(print_summary(&view));
	return duration_print_text(&output);
}

static bool can_open_again(const struct trace *trace)
{
	struct stat status;
	vector_for_each(recording, &trace->recordings) {
		if (stat(recording->path, &status) < 0 || !S_ISREG(status.st_mode))
			return false;
	}
	return true;
}

static struct error *tabulate_calls(struct input *input, struct view_table *ret)
{
	struct view_request request = { .input = input };
	AUTO(durations_view_deinit) struct durations_view view = { .request = &request };
	TRY(sort_keys_parse(DEFAULT_CALL_KEYS, &view.table.keys));
	TRY(add_calls(&view));
	TRY(collect_warnings(&view));
	*ret = (struct view_table){ .name = "durations",
				    .title = "Call durations",
				    .options = "--durations",
				    .note = "A call's time includes what it calls" };
	duration_tabulate(&(struct duration_output){ .table = &view.table, .are_nested = true },
			  ret);
	return warnings_append(&ret->warnings, &view.warnings);
}

struct error *durations_tabulate(struct input *input, struct view_table *ret)
{
	if (!input->decoded.instructions ||
	    input->decoded.instructions > MOST_INSTRUCTIONS_UNASKED ||
	    !can_open_again(input->trace))
		return NULL;
	AUTO_VECTOR string_vector paths = { 0 };
	vector_for_each(recording, &input->trace->recordings)
		TRY_ALLOC(vector_push(&paths, recording->path));
	/* It borrows everything else. */
	struct input_options options = *input->options;
	options.paths = paths;
	options.hardware.is_given = false;
	TRY(hardware_trace_want_calls(&options.hardware, "--durations"));
	AUTO_INPUT struct input calls = { 0 };
	return TRY_OPTIONAL(input_open(&calls, &options, NULL)) ? tabulate_calls(&calls, ret)
								: NULL;
}
