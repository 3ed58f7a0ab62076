/* report --waits: how often and how long threads were blocked, by any sort keys. */
#include "report/aggregate/wait_keys.h"
#include "report/text/duration_output.h"
#include "report/waits/key_warnings.h"
#include "report/waits/task_choice.h"
#include "report/waits/views.h"

struct waits_view {
	const struct view_request *request;
	struct whole_waits whole_waits;
	struct duration_table table;
	/* The waits that outlasted the trace. */
	uint64_t unfinished;
	struct warnings warnings;
};

static void waits_view_deinit(struct waits_view *view)
{
	whole_waits_deinit(&view->whole_waits);
	duration_table_deinit(&view->table);
	warnings_deinit(&view->warnings);
}

static struct sum_key key_of(const struct sums *sums, const struct trace_sample *sample,
			     uint64_t start_ns)
{
	struct sum_key key = { .event = sample->event,
			       .thread = sample->thread,
			       .stack = sample->stack };
	if (sums->by & SUM_BY_CPU)
		key.cpu = sample->cpu;
	if (sums->by & SUM_BY_REGION)
		key.region = sample->region;
	if (sums->by & SUM_BY_SLICE)
		key.slice = time_slices_find(&sums->slices, start_ns);
	if (sums->by & SUM_BY_WAIT) {
		key.syscall = sample->syscall;
		key.data_frame = sample->data_frame;
	}
	if (sums->by & SUM_BY_WAKER)
		key.wake_up =
			(struct wake_up){ sample->wake_cause, sample->waker, sample->waker_stack };
	return key;
}

/* The length of a wait is the part of it that --time keeps. One in pieces counts at its last. */
static struct error *add_wait(struct waits_view *view, struct trace_sample *sample)
{
	const struct input *input = view->request->input;
	struct duration duration = { .thread = sample->thread,
				     .start_ns = sample->time_ns,
				     .count = 1 };
	if (is_piece_of_wait(sample->flags, sample->waited_ns)) {
		const struct whole_wait *wait =
			whole_waits_find(&view->whole_waits, input->trace, sample->thread,
					 sample->time_ns, sample->waited_ns);
		if (!wait || wait->last_piece_ns != sample->time_ns)
			return NULL;
		duration.start_ns = wait->first_piece_ns;
		duration.length_ns = duration.total_ns = wait->kept_ns;
		sample->wake_cause = wait->wake_up.cause;
		duration.is_partial = sample->wake_cause == CAUSE_NOT_WOKEN ||
				      wait->kept_ns < sample->waited_ns + sample->period;
	} else {
		uint64_t length_ns = sample->wait_ns ?: sample->period;
		duration.length_ns = filter_kept_ns(&input->filter, sample->time_ns, length_ns);
		duration.total_ns = duration.length_ns == length_ns
					    ? sample->period
					    : MIN(sample->period,
						  duration.length_ns * (sample->wait_count ?: 1));
		duration.count = sample->wait_count ?: 1;
		duration.is_partial = duration.length_ns < length_ns;
	}
	if (!duration.length_ns || !filter_keeps_owner(&input->filter, sample) ||
	    !filter_keeps_stack(&input->filter, sample->event, sample->stack))
		return NULL;
	duration.start_ns = filter_first_kept_ns(&input->filter, duration.start_ns);
	view->unfinished += sample->wake_cause == CAUSE_NOT_WOKEN;
	struct sum_key key = key_of(&view->table.sums, sample, duration.start_ns);
	return duration_table_add(&view->table, &key, &duration);
}

static struct error *add_waits(struct waits_view *view)
{
	struct input *input = view->request->input;
	struct sums *sums = &view->table.sums;
	sums->by = sort_keys_sum_by(&view->table.keys);
	if (sums->by & SUM_BY_SLICE)
		TRY(time_slices_plan(input, view->request->time_quantum_ns, &sums->slices));
	TRY(whole_waits_init(&view->whole_waits, input));
	AUTO_TRACE_SCAN struct trace_scan scan;
	trace_scan_init(&scan, input->trace, TRACE_SAMPLES);
	scan.wanted = WAIT_COLUMNS;
	for (struct trace_sample sample; trace_scan_next(&scan, &sample);) {
		if (input->filter.waits.items[sample.event])
			TRY(add_wait(view, &sample));
	}
	TRY(trace_scan_check(&scan));
	return duration_table_finish(&view->table, input);
}

static bool is_summed_by_perf(const struct trace_event *event)
{
	return event->flags & EVENT_OFF_CPU && strcmp(event->name, "offcpu-time") == 0;
}

/* A long wait on a busy machine may have ended long before its thread ran again. */
static struct error *warn_of_wake_ups(struct warnings *warnings, const struct trace *trace)
{
	for (uint32_t recording = 0; recording < trace->recordings.count; recording++) {
		if (!recording_has_wake_ups(trace, recording))
			return warnings_add(warnings, "not-recorded",
					    "the trace has no wake-ups, so each wait includes the "
					    "time until its thread got a CPU");
	}
	return NULL;
}

static struct error *collect_warnings(struct waits_view *view)
{
	struct input *input = view->request->input;
	if (!filter_has_waits(&input->filter)) {
		TRY(warnings_collect_recorded(&view->warnings, input->trace));
		return warnings_add(&view->warnings, "not-recorded",
				    "the trace has no waits\nrecord with --off-cpu");
	}
	/* What is doubtful about the other events does not concern this view. */
	TRY(filter_keep_waits_only(&input->filter));
	AUTO_SUMS struct sums sums = { .by = view->table.sums.by & (SUM_BY_WAIT | SUM_BY_WAKER) };
	TRY(sums_add(&sums, input));
	TRY(warnings_collect(&view->warnings, input, &sums));
	vector_for_each(event, &input->trace->events) {
		if (is_summed_by_perf(event))
			TRY(warnings_add(&view->warnings, "summed",
					 "perf adds up the waits of a stack before it writes them, "
					 "so only the totals are right\n"
					 "for counts, percentiles and times, record with 'pmrec "
					 "record --off-cpu'"));
	}
	TRY(warn_of_wake_ups(&view->warnings, input->trace));
	return warnings_collect_wait_keys(&view->warnings, input, &sums);
}

static struct error *print_summary(const struct waits_view *view)
{
	const struct terminal *terminal = view->request->terminal;
	TRY(header_print(terminal, view->request->input));
	TRY(header_print_warnings(terminal, &view->warnings));
	fprintf(terminal->out, "\n%s, %s blocked", count_of(view->table.count, "wait").text,
		text_of_duration(view->table.total_ns).text);
	if (view->unfinished)
		fprintf(terminal->out, "; %s had not ended with the trace",
			text_of_count(view->unfinished).text);
	return print_filter_and_newline(view->request->input, terminal->out);
}

struct error *waits_view_print(const struct view_request *request)
{
	AUTO(waits_view_deinit)
	struct waits_view view = { .request = request, .table.keys = request->keys };
	TRY(add_waits(&view));
	TRY(collect_warnings(&view));
	struct duration_output output = {
		.table = &view.table,
		.trace = request->input->trace,
		.terminal = request->terminal,
		.subject = "waits",
		.percent_limit = request->percent_limit,
		.hides_empty_keys = request->has_default_keys,
	};
	if (request->format != FORMAT_TEXT)
		return duration_print_data(&output, request->format, &view.warnings);
	TRY(print_summary(&view));
	return duration_print_text(&output);
}
