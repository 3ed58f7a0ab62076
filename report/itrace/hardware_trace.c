#include "report/itrace/hardware_trace.h"

#include "common/base/text.h"
#include "common/cli/table.h"
#include "common/cli/wording.h"
#include "format/aux/decoding.h"
#include "format/kernel/record.h"
#include "format/trace/notices.h"
#include "format/trace/scan.h"
#include "report/itrace/code_finder.h"
#include "report/symbolize/function.h"

static struct error *parse_letters(void *field, const char *value)
{
	struct hardware_trace_options *options = field;
	options->is_given = true;
	return itrace_parse(value, &options->itrace);
}

static struct error *refuse_decoding(void *field, UNUSED const char *value)
{
	struct hardware_trace_options *options = field;
	options->is_given = true;
	options->itrace = (struct itrace_options){ 0 };
	return NULL;
}

const struct option_spec hardware_trace_option_specs[] = {
	{ 0, "itrace", "LETTERS",
	  "what to decode: i instructions (i1000i, i100us), g with stacks, l with last branches, "
	  "b branches, c calls, r returns, w ptwrite, e errors",
	  .kind = OPTION_CALLBACK, .parse = parse_letters, .value_optional = true },
	{ 0, "no-itrace", NULL, "leave hardware traces undecoded", .kind = OPTION_CALLBACK,
	  .parse = refuse_decoding },
	{ 0, "vmlinux", "FILE", "the recorded kernel's file",
	  OPTION_AT(TEXT, struct hardware_trace_options, vmlinux_path) },
	{ 0 },
};

struct error *hardware_trace_want_calls(struct hardware_trace_options *options, const char *option)
{
	if (options->is_given)
		return error_usage("%s follows every call, so it takes no --itrace", option);
	options->itrace = (struct itrace_options){ .events = BIT(ITRACE_WHOLE_CALLS),
						   .is_required = true,
						   .reads_samples = true };
	return NULL;
}

static struct error *warn_of_gaps(struct trace *trace, const struct decoding_totals *totals)
{
	static const struct {
		enum step_kind kind;
		const char *cause;
	} causes[] = {
		{ STEP_OVERFLOW, "the CPU's own buffer overflowed\n"
				 "trace less: only user code, or without cyc and noretcomp" },
		{ STEP_LOST_DATA,
		  "data was lost to a full buffer\n"
		  "make it larger with 'record -m ,SIZE', or take snapshots with -S" },
		{ STEP_MISMATCH, "it does not fit the code\n"
				 "the data is damaged, or the code changed as it ran" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(causes); i++) {
		uint64_t count = totals->gaps[causes[i].kind];
		if (count)
			TRY(trace_warn(trace, "the hardware trace has %s where %s",
				       count_of(count, "gap").text, causes[i].cause));
	}
	return NULL;
}

static struct error *warn_of_code(struct trace *trace, const struct code_finder *finder,
				  const struct decoding_totals *totals)
{
	AUTO_BUFFER struct buffer guessed = { 0 };
	for (uint32_t module = 0; module < trace->modules.count; module++) {
		uint64_t count = map_get(&totals->missing_code, module);
		const char *problem = code_finder_problem(finder, module);
		if (count)
			TRY(trace_warn(
				trace,
				"the hardware trace has %s where the code of %s is missing%s%s",
				count_of(count, "gap").text,
				module ? module_name(trace, module) : "an unmapped address",
				problem ? "\n" : "", problem ?: ""));
		if (code_finder_has_guessed(finder, module))
			buffer_printf(&guessed, "%s%s", guessed.size ? ", " : "",
				      module_name(trace, module));
	}
	TRY(buffer_check(&guessed));
	if (guessed.size && totals->instructions)
		TRY(trace_warn(
			trace,
			"the recording has no build-id for %.*s, so other code may have been "
			"traced",
			(int)guessed.size, (const char *)guessed.data));
	if (!code_finder_has_unpatched_kernel(finder))
		return NULL;
	return trace_warn(
		trace,
		"the kernel's code is from its vmlinux, which lacks the patches made at boot, "
		"so its path can be wrong\n"
		"record as root with --kcore");
}

static struct error *warn_of_doubts(struct trace *trace, const struct itrace_options *options,
				    const struct decoding_totals *totals)
{
	if (options->has_unmet_letters)
		TRY(trace_warn(trace,
			       "--itrace makes no samples for the letters p, x, o and I\n"
			       "for those, 'pmrec export --format perf' hands the data to perf"));
	if (totals->has_guessed_threads && totals->instructions)
		TRY(trace_warn(
			trace,
			"the hardware trace is of CPUs and has no times, so its threads and "
			"mappings are guessed\nrecord with the term tsc=1, or CoreSight with "
			"contextid=1"));
	if (options->events & BIT(ITRACE_INSTRUCTIONS) && options->unit != PERIOD_INSTRUCTIONS &&
	    totals->instructions && !totals->ticks)
		TRY(trace_warn(trace,
			       "the hardware trace has no times, so a period of time cannot divide "
			       "it\ngive one in instructions, as in --itrace=i1000i"));
	return NULL;
}

/* A stream's times lag, so a trigger just after the end of a snapshot belongs to that one. */
static bool was_overwritten(const struct decoding_totals *totals, uint32_t recording,
			    const struct trace_record *trigger)
{
	vector_for_each(span, &totals->unrecorded) {
		uint64_t middle_ns = span->start_ns / 2 + span->end_ns / 2;
		if (span->recording == recording && span->cpu == trigger->cpu &&
		    trigger->time_ns >= middle_ns && trigger->time_ns < span->end_ns)
			return true;
	}
	return false;
}

static struct error *warn_of_triggers(struct trace *trace, const struct decoding_totals *totals)
{
	uint64_t missed = 0;
	AUTO_TRACE_SCAN struct trace_scan scan;
	trace_scan_init(&scan, trace, TRACE_RECORDS);
	for (struct trace_record record;
	     totals->unrecorded.count && trace_scan_next(&scan, &record);)
		missed += record.type == RECORD_TRIGGER &&
			  was_overwritten(totals, scan.recording, &record);
	TRY(trace_scan_check(&scan));
	return missed ? trace_warn(trace,
				   "%s not in the snapshots: the tracer had written over that time "
				   "before it was stopped\n"
				   "make its buffer larger with 'record -m ,SIZE'",
				   missed == 1 ? "a trigger is" : "some triggers are")
		      : NULL;
}

/* The tracer's own event has nothing to show once others stand for it. */
static void hide_tracers(struct trace *trace, const struct decoding_totals *totals)
{
	vector_for_each(event, &trace->events) {
		if (event->flags & EVENT_AUX && totals->bytes)
			event->flags |= EVENT_SIDE_BAND;
	}
}

static struct error *decode(struct trace *trace, const struct locator *locator,
			    const struct hardware_trace_options *options,
			    struct decoded_summary *ret)
{
	TRY(trace_load_callers(trace));
	AUTO_DESTROY(code_finder) struct code_finder *finder = NULL;
	TRY(code_finder_create(trace, locator, options->vmlinux_path, &finder));
	struct code_source source = code_finder_source(finder);
	AUTO(decoding_totals_deinit) struct decoding_totals totals = { 0 };
	TRY(trace_decode_aux(trace, &options->itrace, &source, &totals));
	if (!totals.bytes && options->itrace.is_required)
		return error_new("the hardware trace is empty");
	TRY(code_finder_embed(finder, &totals));
	hide_tracers(trace, &totals);
	*ret = (struct decoded_summary){
		.instructions = totals.instructions,
		.resolution_ns = totals.ticks ? totals.ticked_ns / totals.ticks : 0,
	};
	TRY(warn_of_gaps(trace, &totals));
	TRY(warn_of_triggers(trace, &totals));
	TRY(warn_of_code(trace, finder, &totals));
	return warn_of_doubts(trace, &options->itrace, &totals);
}

struct error *hardware_trace_decode(struct trace *trace, const struct locator *locator,
				    const struct hardware_trace_options *options,
				    struct decoded_summary *ret)
{
	bool is_required = options->itrace.is_required;
	if (!options->itrace.events)
		return NULL;
	if (!trace_has_decodable_aux(trace))
		return is_required ? error_new("the trace holds no path that pmrec can decode\n"
					       "record one with intel_pt//u or cs_etm//u; Arm "
					       "SPE's samples need no --itrace")
				   : NULL;
	AUTO_DESTROY(error) struct error *err = decode(trace, locator, options, ret);
	if (!err || is_required || error_is_shortage(err))
		return take_ptr(&err);
	/* The trace's other events can be shown without a decoder. */
	return trace_warn(trace, "the hardware trace was not decoded: %s", err->message);
}
