/* Which samples to make of a hardware trace, as perf's --itrace spells it. */
#pragma once

#include "common/base/error.h"

enum itrace_event {
	/* `period` counts the instructions since the sample before. */
	ITRACE_INSTRUCTIONS,
	/* `data_addr` and `data_frame` are the target. */
	ITRACE_BRANCHES,
	/* `data_addr` is the value. */
	ITRACE_VALUES,
	ITRACE_ERRORS,
	/*
	 * One for each call, as it ends: at its entry point and start, with its length as `period`.
	 */
	ITRACE_WHOLE_CALLS,
	/* One for each distinct instruction. */
	ITRACE_COVERAGE,
	ITRACE_EVENT_COUNT,
};

enum itrace_unit {
	PERIOD_INSTRUCTIONS,
	PERIOD_NANOSECONDS,
	PERIOD_TICKS
};

struct itrace_options {
	/* The BIT() of each enum itrace_event. Without any, nothing is decoded. */
	uint32_t events;
	/* The user asked, so data that cannot be decoded is an error. */
	bool is_required;
	/* Also decodes what --aux-sample took. */
	bool reads_samples;
	/* 0 chooses one by the size of the data. */
	uint64_t period;
	enum itrace_unit unit;
	/* The BIT() of each enum step_kind that makes a branch sample. */
	uint32_t branch_kinds;
	/* The same for each kind of gap that makes no sample. */
	uint32_t unlisted_gaps;
	/* It has letters that perf's own defaults include, and of which no samples are made. */
	bool has_unmet_letters;
	/* How many frames, and how many of the last branches, an instruction sample has. */
	uint64_t stack_depth;
	uint64_t branch_depth;
	/* How many samples to leave out at the start. */
	uint64_t skipped;
	/* For a timeline: no two ends of a thread's calls get the same time. */
	bool spreads_calls;
};

#define ITRACE_MAX_BRANCH_DEPTH 1024

/* What a command decodes unless it is told: a profile with stacks, and written values. */
#define ITRACE_PROFILE                                                                     \
	((struct itrace_options){ .events = BIT(ITRACE_INSTRUCTIONS) | BIT(ITRACE_VALUES), \
				  .stack_depth = UINT64_MAX })

/* The same for a listing: every branch, value and gap. */
#define ITRACE_LISTING                                                                  \
	((struct itrace_options){ .events = BIT(ITRACE_BRANCHES) | BIT(ITRACE_VALUES) | \
					    BIT(ITRACE_ERRORS),                         \
				  .branch_kinds = UINT32_MAX })

/* Takes letters such as "i1000ig". NULL stands for the option without a value. */
MUST_CHECK struct error *itrace_parse(const char *text, struct itrace_options *ret);
