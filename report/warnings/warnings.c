/* The warnings about the recording and the number of its samples. */
#include "report/warnings/warnings.h"

#include <math.h>

#include "common/cli/wording.h"
#include "format/aux/sample_flags.h"
#include "report/input/recording_time.h"
#include "report/warnings/choice_warnings.h"
#include "report/warnings/data_warnings.h"
#include "report/warnings/heap_warnings.h"
#include "report/warnings/name_warnings.h"
#include "report/warnings/stack_warnings.h"

#define ENOUGH_SAMPLES 100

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

/* The tallies that are worth a warning however small they are. */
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
	  "lost, so names may be missing or wrong\nrecord with a larger -m, and at least "
	  "4M" },
	{ TALLY_LOST_SWITCHES, "lost-switches", "context-switch record",
	  "lost, so waits are missing or wrong around that time\n"
	  "record with a larger -m, and at least 8M; an ordinary user may need a higher "
	  "ulimit -l" },
	{ TALLY_COLLISIONS, "collisions", "piece",
	  "of Arm SPE's data had collisions: what follows a slow operation is "
	  "under-counted\nrecord with a larger -c" },
	{ TALLY_LOST_ALLOCATIONS, "lost-allocations", "sampled allocation",
	  "lost, so the heap's amounts are too low\n"
	  "the recorder fell behind or was stopped; record with a larger --heap interval" },
	{ TALLY_LOST_FREES, "lost-frees", "free",
	  "of sampled blocks lost, and those blocks look like leaks\n"
	  "the recorder fell behind or was stopped; record with a larger --heap interval" },
	{ TALLY_MALFORMED, "malformed", "kernel record", "could not be decoded" },
	{ TALLY_MISORDERED, "misordered", "record",
	  "came too late to be put in order of time, so some samples may have the wrong "
	  "binary, command or region" },
	{ TALLY_DEEP_REGIONS, "deep-regions", "sample",
	  "fell in regions nested more than 256 deep, of which only the outer 256 are "
	  "kept\n"
	  "check that each region is ended" },
};

/* `samples` is how many were kept, or 0 if that is not known. */
static struct error *warn_of_losses(struct warnings *warnings, const struct trace *trace,
				    uint64_t samples)
{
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
	uint64_t thinned = trace_total(trace, TALLY_THINNED_WAITS);
	if (thinned)
		TRY(warnings_add(
			warnings, "thinned",
			"waits came too fast to keep them all: %s under 10 ms had no stack taken, "
			"and a random few are weighted to stand for them\n"
			"each thread's count and time are exact, and their split is an estimate",
			text_of_count(thinned).text));
	uint64_t late = trace_total(trace, TALLY_LATE);
	if (!trace_total(trace, TALLY_MISORDERED) && percent_of(late, samples) >= NOTABLE_PERCENT)
		TRY(warnings_add(
			warnings, "late",
			"%s came too late to be put in order of time; the names and shares "
			"are right, but script lists later ones first",
			count_of(late, "record").text));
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
	/* Events that are read with one sample take their turns together, so one speaks for all. */
	size_t warned_group = 0;
	for (size_t id = 1; id < trace->events.count; id++) {
		const struct trace_event *event = &trace->events.items[id];
		if (event->leader && event->leader == warned_group && !event->attr.sample_period)
			continue;
		const uint64_t *totals = trace->totals.items[id].of;
		bool needs_counter = event->attr.type != PERF_TYPE_SOFTWARE &&
				     event->attr.type != PERF_TYPE_TRACEPOINT;
		double running = percent_of(totals[TALLY_TIME_RUNNING], totals[TALLY_TIME_ENABLED]);
		if (!needs_counter || !totals[TALLY_TIME_ENABLED] ||
		    running >= 100 - NOTABLE_PERCENT)
			continue;
		warned_group = event->flags & EVENT_AUX ? 0 : event->leader ?: id;
		const char *cause = event->flags & EVENT_AUX
					    ? "its buffer was full or being emptied, or another "
					      "user had the tracer"
					    : "there were more events than counters, or the "
					      "program also ran on another type of core";
		TRY(warnings_add(warnings, "multiplexed",
				 "%s had a counter for only %.1f%% of the time, and its periods "
				 "are not scaled up\n%s",
				 event->name, running, cause));
	}
	return NULL;
}

/* Among merged traces, a notice is routine only if it is so in each that has it. */
static struct error *warn_of_notice(struct warnings *warnings, const struct trace *trace,
				    const struct trace_notice *notice)
{
	const char *routine = trace_property(trace, notice->recording, PROPERTY_ROUTINE);
	const struct warning *earlier = warnings_find(warnings, notice->text);
	bool is_routine =
		routine && strcmp(routine, notice->text) == 0 && (!earlier || earlier->is_routine);
	TRY(warnings_add(warnings, notice->kind == NOTICE_SUBSTITUTION ? "substitution" : "notice",
			 "%s", notice->text));
	warnings_find(warnings, notice->text)->is_routine = is_routine;
	return NULL;
}

static struct error *warn_of_recording(struct warnings *warnings, const struct trace *trace,
				       uint64_t samples)
{
	vector_for_each(notice, &trace->notices) {
		if (notice->kind != NOTICE_NOTE)
			TRY(warn_of_notice(warnings, trace, notice));
	}
	TRY(warn_of_files(warnings, trace));
	TRY(warn_of_losses(warnings, trace, samples));
	return warn_of_multiplexing(warnings, trace);
}

struct error *warnings_collect_recorded(struct warnings *warnings, const struct trace *trace)
{
	return warn_of_recording(warnings, trace, 0);
}

static struct error *warn_of_few_samples(struct warnings *warnings, const struct trace *trace,
					 const struct trace_event *event, uint64_t samples)
{
	/* Two standard errors of a share of one half, which is the least certain. */
	double points = 100 / sqrt((double)samples);
	/* Where the samples cover little of the time, that notice has the cause and the advice. */
	for (uint32_t recording = 0; recording < trace->recordings.count; recording++) {
		if (trace_property(trace, recording, PROPERTY_COVERAGE))
			return warnings_add(warnings, "few-samples",
					    "with %s of %s, a share can be off by %.0f points",
					    count_of(samples, "sample").text, event->name, points);
	}
	const char *advice = event->attr.freq ? "record for longer, or with a higher -F"
					      : "record for longer, or with a smaller -c";
	return warnings_add(warnings, "few-samples",
			    "too few samples: with %s of %s, a share can be off by %.0f points\n%s",
			    text_of_count(samples).text, event->name, points,
			    event->flags & EVENT_DECODED ? "give --itrace a shorter period"
							 : advice);
}

static struct error *warn_of_no_samples(struct warnings *warnings, const struct trace *trace)
{
	for (size_t id = 1; id < trace->events.count; id++) {
		const struct trace_event *event = &trace->events.items[id];
		if (event->flags & EVENT_AUX && !(event->flags & EVENT_SIDE_BAND))
			return warnings_add(warnings, "no-samples",
					    "%s wrote a hardware trace, which is not decoded here\n"
					    "'pmrec report' decodes the kinds that it knows, and "
					    "'pmrec export --format aux' gives the bytes of any",
					    event->name);
	}
	return warnings_add(warnings, "no-samples", "the trace has no samples");
}

static struct error *warn_of_event(struct warnings *warnings, const struct trace *trace,
				   const struct trace_event *event, const struct event_sum *sum)
{
	/* Members repeat their leader's samples. */
	if (!sum->samples || sum->members == sum->samples)
		return NULL;
	bool is_census = sum->period == sum->samples || event_samples_last(event) ||
			 event->flags & EVENT_HEAP;
	if (sum->samples < ENOUGH_SAMPLES && !is_census)
		TRY(warn_of_few_samples(warnings, trace, event, sum->samples));
	return warn_of_stacks(warnings, trace, event, sum);
}

struct error *warnings_collect_filter(struct warnings *warnings, const struct input *input,
				      bool kept_any)
{
	AUTO_BUFFER struct buffer text = { 0 };
	filter_list_unmatched(&input->filter, input->symbolizer, &text);
	if (!text.size && !kept_any) {
		buffer_put_text(&text, "the filter matches no sample: ");
		filter_describe(&input->filter, &text);
		struct time_range span;
		TRY(input_span(input, &span));
		if (input->options->filter.values[FILTER_TIME].count)
			buffer_printf(&text,
				      "\nthe trace runs from %.6f to %.6f; write +SECONDS to count "
				      "from its start",
				      (double)span.start_ns / NS_PER_SECOND,
				      (double)span.end_ns / NS_PER_SECOND);
	}
	TRY(buffer_check(&text));
	return text.size ? warnings_add(warnings, "filter", "%s", buffer_text(&text)) : NULL;
}

static struct error *warn_of_clocks(struct warnings *warnings, const struct trace *trace)
{
	uint32_t other = recording_find_other_clock(trace);
	if (!other)
		return NULL;
	return warnings_add(
		warnings, "clocks",
		"%s and %s have different clocks, since times count from each machine's boot\n"
		"so one time is not one moment; --since and --until choose by the calendar",
		trace->recordings.items[0].path, trace->recordings.items[other].path);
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
	/* A store sends only the samples that were chosen, and the losses of their whole traces. */
	uint64_t taken = MAX(all, input->choice.extent.samples) - members;
	TRY(warn_of_recording(warnings, trace, sums->by & SUM_BY_BRANCH ? 0 : taken));
	if (sums->unreadable_blocks)
		TRY(warnings_add(warnings, "damaged", "%s of samples could not be decoded",
				 count_of(sums->unreadable_blocks, "block").text));
	for (size_t id = 1; id < sums->events.count; id++) {
		if (trace->events.items[id].flags & EVENT_HEAP)
			TRY(warn_of_heap_samples(warnings, trace, &trace->events.items[id],
						 &sums->events.items[id]));
	}
	TRY(warn_of_choice(warnings, input));
	if (input->choice.is_measured && !input->choice.extent.traces)
		return NULL;
	if (!all)
		return warn_of_no_samples(warnings, trace);
	if (input->filter.times.count || sums->by & SUM_BY_SLICE)
		TRY(warn_of_clocks(warnings, trace));
	TRY(warnings_collect_filter(warnings, input, kept));
	for (size_t id = 1; id < sums->events.count; id++)
		TRY(warn_of_event(warnings, trace, &trace->events.items[id],
				  &sums->events.items[id]));
	TRY(warn_of_frame_pointers(warnings, trace, sums, kept - MIN(members, kept)));
	if (sums->events.items[0].samples)
		TRY(warnings_add(warnings, "damaged", "the event of %s is not known",
				 count_of(sums->events.items[0].samples, "sample").text));
	TRY(warn_of_data(warnings, input, sums));
	return warnings_collect_names(warnings, input, sums);
}

struct error *warnings_collect_and_print(struct input *input, const struct sums *sums)
{
	AUTO_WARNINGS struct warnings warnings = { 0 };
	TRY(warnings_collect(&warnings, input, sums));
	warnings_print(&warnings);
	return NULL;
}
