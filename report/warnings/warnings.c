/* The list itself, and the warnings about the recording and its samples. See also name_warnings.c.
 */
#include "report/warnings/warnings.h"

#include <math.h>

#include "common/cli/message.h"
#include "common/cli/wording.h"
#include "report/warnings/name_warnings.h"

#define ENOUGH_SAMPLES 100

void warnings_deinit(struct warnings *warnings)
{
	vector_deinit(&warnings->all);
	intern_table_deinit(&warnings->texts);
	*warnings = (struct warnings){ 0 };
}

struct error *warnings_add(struct warnings *warnings, const char *kind, const char *format, ...)
{
	AUTO_ARENA struct arena storage = { 0 };
	va_list arguments;
	va_start(arguments, format);
	const char *text = arena_vprintf(&storage, format, arguments);
	va_end(arguments);
	uint32_t id;
	TRY_ALLOC(text && intern(&warnings->texts, span_of_string(text), &id));
	if (id == warnings->all.count)
		TRY_ALLOC(vector_push(&warnings->all,
				      (struct warning){ kind, intern_text(&warnings->texts, id) }));
	return NULL;
}

bool warnings_have(const struct warnings *warnings, const char *kind)
{
	vector_for_each(warning, &warnings->all) {
		if (strcmp(warning->kind, kind) == 0)
			return true;
	}
	return false;
}

static struct error *warn_of_files(struct warnings *warnings, const struct trace *trace)
{
	vector_for_each(recording, &trace->recordings) {
		if (recording->damaged_parts)
			TRY(warnings_add(warnings, "damaged",
					 "%s is damaged in %s; the rest is shown, and may lack "
					 "samples or names",
					 recording->path,
					 count_of(recording->damaged_parts, "place").text));
		/* A stream has no bytes of its own, and no end until it is over. */
		if (!recording->has_end && recording->bytes.size)
			TRY(warnings_add(
				warnings, "incomplete",
				"%s is incomplete: it is still being written, its recorder "
				"was killed, or the file was cut short",
				recording->path));
	}
	return NULL;
}

/* `samples` is how many were kept, or 0 if that is not known. */
static struct error *warn_of_losses(struct warnings *warnings, const struct trace *trace,
				    uint64_t samples)
{
	static const struct {
		enum tally_kind kind;
		const char *warning, *noun, *what_happened;
	} losses[] = {
		{ TALLY_LOST_RING, "lost", "sample",
		  "lost to a full ring\nrecord with a larger -m or a lower -F" },
		{ TALLY_LOST_DRIVER, "lost", "sample", "lost in the PMU's driver" },
		{ TALLY_LOST_RECORDER, "lost", "sample",
		  "lost because the recorder fell behind\nrecord with a lower -F" },
		{ TALLY_LOST_SIDE_BAND, "lost-side-band", "mapping or task record",
		  "lost, so names may be missing or wrong\nrecord with a larger -m" },
		{ TALLY_MALFORMED, "malformed", "kernel record", "could not be decoded" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(losses); i++) {
		uint64_t lost = trace_total(trace, losses[i].kind);
		char share[16] = "";
		if (samples && strcmp(losses[i].warning, "lost") == 0)
			snprintf(share, sizeof(share), " (%.2f%%)",
				 percent_of(lost, samples + trace_lost_samples(trace)));
		if (lost)
			TRY(warnings_add(warnings, losses[i].warning, "%s%s %s",
					 count_of(lost, losses[i].noun).text, share,
					 losses[i].what_happened));
	}
	uint64_t missed = trace_total(trace, TALLY_MISSED);
	if (percent_of(missed, samples + missed) >= NOTABLE_PERCENT)
		TRY(warnings_add(warnings, "missed",
				 "the kernel missed %s more, such as timer ticks",
				 count_of(missed, "sample").text));
	uint64_t throttles = trace_total(trace, TALLY_THROTTLES);
	if (throttles)
		TRY(warnings_add(warnings, "throttled",
				 "the kernel throttled sampling %s, so the busiest code is "
				 "under-counted\nrecord with a lower -F or a larger -c",
				 count_of(throttles, "time").text));
	return NULL;
}

static struct error *warn_of_multiplexing(struct warnings *warnings, const struct trace *trace)
{
	for (size_t id = 1; id < trace->events.count; id++) {
		const struct trace_event *event = &trace->events.items[id];
		const uint64_t *totals = trace->totals.items[id].of;
		bool needs_counter = event->attr.type != PERF_TYPE_SOFTWARE &&
				     event->attr.type != PERF_TYPE_TRACEPOINT;
		double running = percent_of(totals[TALLY_TIME_RUNNING], totals[TALLY_TIME_ENABLED]);
		if (needs_counter && totals[TALLY_TIME_ENABLED] && running < 100 - NOTABLE_PERCENT)
			TRY(warnings_add(
				warnings, "multiplexed",
				"%s had a counter for only %.1f%% of the time, and its "
				"periods are not scaled up\nthere were more events than "
				"counters, or the program also ran on another type of core",
				event->name, running));
	}
	return NULL;
}

static struct error *warn_of_recording(struct warnings *warnings, const struct trace *trace,
				       uint64_t samples)
{
	vector_for_each(notice, &trace->notices) {
		if (notice->kind != NOTICE_NOTE)
			TRY(warnings_add(warnings,
					 notice->kind == NOTICE_SUBSTITUTION ? "substitution"
									     : "notice",
					 "%s", notice->text));
	}
	TRY(warn_of_files(warnings, trace));
	TRY(warn_of_losses(warnings, trace, samples));
	return warn_of_multiplexing(warnings, trace);
}

struct error *warnings_collect_recorded(struct warnings *warnings, const struct trace *trace)
{
	return warn_of_recording(warnings, trace, 0);
}

static const char *more_about(const struct trace *trace, const struct trace_event *event,
			      enum stack_end end)
{
	if (end == STACK_CUT_NO_RULE && !recorded_by_pmrec(trace, 0))
		return "\nif the perf.data file's binaries were missing, pass --symfs";
	if (end != STACK_MISSING)
		return "";
	return event->attr.config == PERF_COUNT_SW_DUMMY
		       ? "\nto see where, record as root or with kernel.perf_event_paranoid=1"
		       : "\nthose waits began before the recording, or came too fast";
}

static struct error *warn_of_stacks(struct warnings *warnings, const struct trace *trace,
				    const struct trace_event *event, const struct event_sum *sum)
{
	static const char *const causes[STACK_END_COUNT] = {
		[STACK_CUT_SNAPSHOT] =
			"are cut, being deeper than the stack snapshot\n"
			"their callers' totals are too low; for deeper stacks, build "
			"with -fno-omit-frame-pointer and record with --call-graph fp",
		[STACK_CUT_NO_RULE] = "are cut at code that has no unwind information\n"
				      "their callers' totals are too low; build that code with "
				      "-fasynchronous-unwind-tables or -fno-omit-frame-pointer, or "
				      "run Java with -XX:+PreserveFramePointer\n"
				      "no flag helps where a program switches stacks: in "
				      "coroutines, on a sigaltstack, or in Go's runtime",
		[STACK_CUT_DEPTH] =
			"are cut at the limit on depth\n"
			"their callers' totals are too low; with --call-graph fp, raise "
			"the sysctl kernel.perf_event_max_stack",
		[STACK_GUESSED] = "pass through code without unwind information, such as a JIT's\n"
				  "frame pointers were followed there, which can skip a caller",
		[STACK_MISSING] = "are missing, so only the thread that was blocked is known",
	};
	for (enum stack_end end = 0; end < STACK_END_COUNT; end++) {
		double share = percent_of(sum->stack_ends[end], sum->samples);
		if (causes[end] && share >= NOTABLE_PERCENT)
			TRY(warnings_add(warnings, "cut-stacks",
					 "%.1f%% of the stacks of %s (%s) %s%s", share, event->name,
					 text_of_count(sum->stack_ends[end]).text, causes[end],
					 more_about(trace, event, end)));
	}
	return NULL;
}

static struct error *warn_of_event(struct warnings *warnings, const struct trace *trace,
				   const struct trace_event *event, const struct event_sum *sum)
{
	/* Members repeat their leader's samples. */
	if (!sum->samples || sum->members == sum->samples)
		return NULL;
	bool is_census = sum->period == sum->samples || event->flags & EVENT_OFF_CPU;
	if (sum->samples < ENOUGH_SAMPLES && !is_census)
		TRY(warnings_add(
			warnings, "few-samples",
			"too few samples: with %s of %s, a share can be off by %.0f points\n"
			"record for longer, or with a higher -F",
			text_of_count(sum->samples).text, event->name,
			100 / sqrt((double)sum->samples)));
	return warn_of_stacks(warnings, trace, event, sum);
}

static struct error *warn_of_frame_pointers(struct warnings *warnings, const struct trace *trace,
					    const struct sums *sums, uint64_t samples)
{
	uint64_t broken = 0;
	vector_for_each(sum, &sums->all) {
		const struct perf_attr *attr = &trace->events.items[sum->key.event].attr;
		if (sample_stack_end(sum->key.flags) == STACK_UNCHECKED &&
		    !(attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) &&
		    trace_has_unmapped_caller(trace, sum->key.stack))
			broken += sum->samples;
	}
	if (percent_of(broken, samples) < NOTABLE_PERCENT)
		return NULL;
	return warnings_add(
		warnings, "cut-stacks",
		"%.1f%% of the stacks have a caller that is no code, so trees and totals "
		"are wrong\n"
		"the program lacks frame pointers: use 'pmrec record -g', or build it "
		"with -fno-omit-frame-pointer",
		percent_of(broken, samples));
}

static struct error *warn_of_filter(struct warnings *warnings, const struct input *input,
				    bool kept_any)
{
	AUTO_BUFFER struct buffer text = { 0 };
	filter_list_unmatched(&input->filter, input->symbolizer, &text);
	if (!text.size && !kept_any) {
		buffer_put_text(&text, "the filter matches no sample: ");
		filter_describe(&input->filter, &text);
		struct time_range span;
		TRY(input_span(input, &span));
		if (input->filter.times.count)
			buffer_printf(&text,
				      "\nthe trace runs from %.6f to %.6f; write +SECONDS to count "
				      "from its start",
				      (double)span.start_ns / NS_PER_SECOND,
				      (double)span.end_ns / NS_PER_SECOND);
	}
	TRY(buffer_check(&text));
	return text.size ? warnings_add(warnings, "filter", "%s", buffer_text(&text)) : NULL;
}

struct error *warnings_collect(struct warnings *warnings, struct input *input,
			       const struct sums *sums)
{
	AUTO_SUMS struct sums own = { 0 };
	if (!sums) {
		TRY(sums_add(&own, input));
		sums = &own;
	}
	const struct trace *trace = input->trace;
	uint64_t all = 0, kept = 0, members = 0;
	vector_for_each(event, &sums->events) {
		all += event->all_samples;
		kept += event->samples;
		members += event->members;
	}
	TRY(warn_of_recording(warnings, trace, sums->by & SUM_BY_BRANCH ? 0 : all - members));
	if (sums->unreadable_blocks)
		TRY(warnings_add(warnings, "damaged", "%s of samples could not be decoded",
				 count_of(sums->unreadable_blocks, "block").text));
	if (!all)
		return warnings_add(warnings, "no-samples", "the trace has no samples");
	TRY(warn_of_filter(warnings, input, kept));
	for (size_t id = 1; id < sums->events.count; id++)
		TRY(warn_of_event(warnings, trace, &trace->events.items[id],
				  &sums->events.items[id]));
	TRY(warn_of_frame_pointers(warnings, trace, sums, kept));
	if (sums->events.items[0].samples)
		TRY(warnings_add(warnings, "damaged", "the event of %s is not known",
				 count_of(sums->events.items[0].samples, "sample").text));
	return warnings_collect_names(warnings, input, sums);
}

void warnings_print(const struct warnings *warnings)
{
	vector_for_each(warning, &warnings->all)
		message_print("warning", "%s", warning->text);
}

struct error *warnings_collect_and_print(struct input *input, const struct sums *sums)
{
	AUTO_WARNINGS struct warnings warnings = { 0 };
	TRY(warnings_collect(&warnings, input, sums));
	warnings_print(&warnings);
	return NULL;
}

void warnings_put_json(const struct warnings *warnings, struct json_writer *json)
{
	json_begin_array(json, "warnings");
	vector_for_each(warning, &warnings->all) {
		json_begin_object(json, NULL);
		json_put_string(json, "kind", warning->kind);
		json_put_string(json, "text", warning->text);
		json_end_object(json);
	}
	json_end_array(json);
}
