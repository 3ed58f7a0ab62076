/*
 * What every reading command starts from: the traces that the user named, their symbolizer and
 * the filter.
 *
 *	AUTO_INPUT_OPTIONS struct input_options options = { 0 };
 *	const struct option_group groups[] = { INPUT_GROUPS(&options) };
 *	...
 *	AUTO_INPUT struct input input = { 0 };
 *	TRY(input_open(&input, &options, &operands));
 */
#pragma once

#include "format/trace/scan.h"
#include "report/input/chosen_traces.h"
#include "report/input/filter.h"
#include "report/input/frame_choice.h"
#include "report/input/recording_time.h"
#include "report/input/threads.h"
#include "report/input/unit.h"
#include "report/itrace/hardware_trace.h"

enum inline_choice {
	/* Tables show real functions; trees and exports expand inlined calls. */
	INLINE_DEFAULT,
	INLINE_ALWAYS,
	INLINE_NEVER,
};

struct input_options {
	string_vector paths;
	enum inline_choice inlines;
	enum frame_kinds frames;
	bool keeps_mangled_names;
	/* The view wants whole stacks if there are any such frames, whatever `load` says. */
	bool needs_managed_frames;
	/* How many frames of each stack count, from the sampled one. 0 for all. */
	uint64_t max_stack;
	struct filter_options filter;
	struct locator_options locator;
	struct hardware_trace_options hardware;
	/*
	 * The command sets these, by what its view needs. Filters and events can overrule `load`.
	 */
	struct load_options load;
	enum thread_grouping threads;
	struct summed_view summed;
	/* To find out the extent of what is read, even without a filter that needs it. */
	bool must_measure;
};

void input_options_deinit(struct input_options *options);
#define AUTO_INPUT_OPTIONS AUTO(input_options_deinit)

/* For a struct input_options: -i; and what a stack's frames are, and how they are named. */
extern const struct option_spec input_option_specs[];
extern const struct option_spec stack_option_specs[];

extern const char *const frame_kind_names[];
#define FRAMES_OPTION                                                              \
	{                                                                          \
		0, "frames", "KIND", "all, native, or managed for Python's alone", \
			OPTION_AT(CHOICE, struct input_options, frames),           \
			.choices = frame_kind_names                                \
	}

#define DEMANGLE_OPTION                                                               \
	{                                                                             \
		0, "no-demangle", NULL, "show names as they are in the symbol table", \
			OPTION_AT(FLAG, struct input_options, keeps_mangled_names)    \
	}

/* Rows for a command's option groups. A command can also pick some of them. */
// clang-format off
#define INPUT_GROUP(options) { "Input", input_option_specs, (options) }
#define STACK_GROUP(options) { "Stacks", stack_option_specs, (options) }
#define FILTER_GROUP(options) { "Filters", filter_option_specs, &(options)->filter }
#define ITRACE_GROUP(options) { "Hardware traces", hardware_trace_option_specs, &(options)->hardware }
#define LOCATOR_GROUP(options) { "Finding files", locator_option_specs, &(options)->locator }
// clang-format on
#define INPUT_GROUPS(options) \
	INPUT_GROUP(options), STACK_GROUP(options), FILTER_GROUP(options), LOCATOR_GROUP(options)

/* A zeroed input is empty. */
struct input {
	const struct input_options *options;
	struct locator *locator;
	struct trace *trace;
	struct symbolizer *symbolizer;
	struct filter filter;
	struct chosen_traces choice;
	struct decoded_summary decoded;
	struct frame_choice frame_choice;
};

/* Opens the files of -i and the operands, which may be NULL. Borrows the options. */
MUST_CHECK struct error *input_open(struct input *input, const struct input_options *options,
				    const struct operands *operands);
/* Starts with an empty trace, to be filled through input_feed(). */
MUST_CHECK struct error *input_open_stream(struct input *input,
					   const struct input_options *options);
void input_deinit(struct input *input);
#define AUTO_INPUT AUTO(input_deinit)

/* trace_feed(), and then brings the filter up to date. */
MUST_CHECK struct error *input_feed(struct input *input, struct span bytes);

/* The time that the trace covers, on its own clock. Zero if it has no times. */
MUST_CHECK struct error *input_span(const struct input *input, struct time_range *ret);

/* Whether it came from a store. Its samples are then sums, which only sums_add() may read. */
static inline bool input_is_summed(const struct input *input)
{
	return input->trace->recordings.count && input->trace->recordings.items[0].summed;
}

/* Whether trees and exports expand inlined calls. */
static inline bool input_expands_inlines(const struct input *input)
{
	return input->options->inlines != INLINE_NEVER;
}

/* Whether a stack gets a root that says it is cut. Under --max-stack no root is a true one. */
static inline bool input_marks_cut(const struct input *input, uint32_t sample_flags)
{
	return stack_end_is_cut(sample_stack_end(sample_flags)) && !input->options->max_stack;
}

/*
 * Replaces `ret` with a stack's calls, the sampled one first, as far as --max-stack allows. Its
 * frames must have been resolved. A stack that is not known gives one call of "[unknown]".
 */
MUST_CHECK bool input_expand_stack(const struct input *input, uint32_t stack, bool inlines,
				   call_vector *ret);

/*
 * A filtered walk over single samples: trace_scan_next() on a scan of TRACE_SAMPLES, leaving out
 * what the filter rejects and trimming waits. It adds the filter's columns to the scan's.
 */
bool input_next_sample(const struct input *input, struct trace_scan *scan,
		       struct trace_sample *ret);

/* As opposed to one that was converted from a perf.data file, now or earlier. */
bool recorded_by_pmrec(const struct trace *trace, uint32_t recording);
