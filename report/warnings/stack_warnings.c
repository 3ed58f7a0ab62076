#include "report/warnings/stack_warnings.h"
#include "format/aux/sample_flags.h"

#include "common/base/text.h"
#include "report/warnings/runtime_advice.h"

/* The default snapshot is at least this large, whatever else a sample holds. */
#define FULL_SNAPSHOT_SIZE (56 * KIB)

static const char *more_about(const struct trace *trace, const struct trace_event *event,
			      enum stack_end end)
{
	if (end == STACK_CUT_NO_RULE && !recorded_by_pmrec(trace, 0))
		return "\nif the perf.data file's binaries were missing, pass --symfs";
	if (end == STACK_CUT_NO_RULE || end == STACK_GUESSED)
		return runtime_advice_on_stacks(trace);
	if (event->flags & (EVENT_HEAP | EVENT_DECODED))
		return "";
	if (end == STACK_CUT_SNAPSHOT && event->attr.sample_stack_user < FULL_SNAPSHOT_SIZE)
		return "\nfirst try a larger snapshot: 'pmrec record -g' takes the largest";
	if (end == STACK_CUT_DEPTH && event->attr.sample_stack_user)
		return "";
	if (end == STACK_CUT_DEPTH)
		return "; give --call-graph fp a larger depth or none, and raise the sysctl "
		       "kernel.perf_event_max_stack if that is not enough";
	if (end != STACK_MISSING)
		return "";
	return event->attr.config == PERF_COUNT_SW_DUMMY
		       ? "\nto see where, record as root or with kernel.perf_event_paranoid=1"
		       : "\nthose waits came too fast, or began before the recording and could not "
			 "be read";
}

/* Blocks differ in size as waits do in length, and no option changes how their stacks are taken. */
static struct error *warn_of_heap_stack_end(struct warnings *warnings, const struct trace *trace,
					    const struct trace_event *event,
					    const struct event_sum *sum, enum stack_end end,
					    const char *cause)
{
	double share = percent_of(sum->stack_end_periods[end], sum->period);
	if (share < NOTABLE_PERCENT)
		return NULL;
	if (end == STACK_CUT_SNAPSHOT)
		cause = "are cut, being deeper than the 128 KiB that are copied\n"
			"their callers' totals are too low";
	return warnings_add(warnings, "cut-stacks", "the stacks of %.1f%% of %s %s%s", share,
			    event->name, cause, more_about(trace, event, end));
}

static struct error *warn_of_stack_end(struct warnings *warnings, const struct trace *trace,
				       const struct trace_event *event, const struct event_sum *sum,
				       enum stack_end end, const char *cause)
{
	/* Waits differ a millionfold in length, so their time says more than their number does. */
	bool by_time = event->flags & EVENT_OFF_CPU;
	double share = by_time ? percent_of(sum->stack_end_periods[end], sum->period)
			       : percent_of(sum->stack_ends[end], sum->samples);
	if (event->flags & EVENT_HEAP)
		return warn_of_heap_stack_end(warnings, trace, event, sum, end, cause);
	if (share < NOTABLE_PERCENT)
		return NULL;
	if (by_time)
		return warnings_add(warnings, "cut-stacks",
				    "the stacks of %.1f%% of the time of %s (%s) %s%s", share,
				    event->name, text_of_duration(sum->stack_end_periods[end]).text,
				    cause, more_about(trace, event, end));
	return warnings_add(warnings, "cut-stacks", "%.1f%% of the stacks of %s (%s) %s%s", share,
			    event->name, text_of_count(sum->stack_ends[end]).text, cause,
			    more_about(trace, event, end));
}

static struct error *warn_of_managed_frames(struct warnings *warnings, const struct trace *trace,
					    const struct trace_event *event,
					    const struct event_sum *sum)
{
	const struct trace_totals *totals = &trace->totals.items[event - trace->events.items];
	double share = percent_of(totals->of[TALLY_WITHOUT_MANAGED_FRAMES], sum->all_period);
	if (share < NOTABLE_PERCENT)
		return NULL;
	return warnings_add(
		warnings, "no-managed-frames",
		"%.1f%% of %s is in Python stacks that lack their Python frames\n"
		"%s",
		MIN(share, 100), event->name,
		event->flags & EVENT_HEAP
			? "those of an interpreter that is loaded with dlopen do"
			: "those of an interpreter's first milliseconds do, and without BPF those "
			  "in the kernel");
}

struct error *warn_of_stacks(struct warnings *warnings, const struct trace *trace,
			     const struct trace_event *event, const struct event_sum *sum)
{
	static const char *const causes[STACK_END_COUNT] = {
		[STACK_CUT_SNAPSHOT] =
			"are cut, being deeper than the stack snapshot\n"
			"their callers' totals are too low; for deeper stacks, build "
			"with -fno-omit-frame-pointer and record with --call-graph fp",
		[STACK_CUT_NO_RULE] =
			"are cut at code that has no unwind information\n"
			"their callers' totals are too low; build that code with "
			"-fasynchronous-unwind-tables or -fno-omit-frame-pointer\n"
			"no flag helps where a program switches stacks, as to a sigaltstack",
		[STACK_CUT_DEPTH] = "are cut at the limit on depth\n"
				    "their callers' totals are too low",
		[STACK_CUT_SKID] = "are cut, as the sampled function had returned by the time of "
				   "the interrupt\n"
				   "their callers' totals are too low; for whole stacks, leave out "
				   "the modifier p, or record cycles in place of IBS",
		[STACK_CUT_UNTRACED] = "lack their outer callers, which were called before the "
				       "hardware trace began or resumed\n"
				       "those callers' totals are too low",
		[STACK_GUESSED] = "pass through code without unwind information, such as a JIT's\n"
				  "its instructions or frame pointers were followed there, which "
				  "can skip a caller",
		[STACK_MISSING] = "are missing, so only the thread that was blocked is known",
	};
	for (enum stack_end end = 0; end < STACK_END_COUNT; end++) {
		if (causes[end])
			TRY(warn_of_stack_end(warnings, trace, event, sum, end, causes[end]));
	}
	if (trace->totals.items[event - trace->events.items].has_mixed_stacks)
		TRY(warnings_add(warnings, "cut-stacks",
				 "only some of the traces have stacks for %s, so callers' totals "
				 "are too low\n"
				 "read those that were recorded with -g by themselves",
				 event->name));
	return warn_of_managed_frames(warnings, trace, event, sum);
}

struct error *warn_of_frame_pointers(struct warnings *warnings, const struct trace *trace,
				     const struct sums *sums, uint64_t samples)
{
	uint64_t broken = 0;
	vector_for_each(sum, &sums->all) {
		const struct perf_attr *attr = &trace->events.items[sum->key.event].attr;
		/* A member repeats its leader's stack, but its attr does not say how that was
		 * taken. */
		if (sample_stack_end(sum->key.flags) == STACK_UNCHECKED &&
		    !(sum->key.flags & SAMPLE_MEMBER) &&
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
