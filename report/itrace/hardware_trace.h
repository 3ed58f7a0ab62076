/*
 * Decodes the hardware traces of an input as it is opened, and leaves what was missing or doubtful
 * as notices in the loaded trace, which every view then shows.
 */
#pragma once

#include "common/binary/elf/locator.h"
#include "common/cli/options.h"
#include "format/aux/itrace.h"
#include "format/trace/trace.h"

struct hardware_trace_options {
	/* A command that decodes by default presets it. */
	struct itrace_options itrace;
	/* The user gave --itrace or --no-itrace. */
	bool is_given;
	const char *vmlinux_path;
};

/* For a struct hardware_trace_options. */
extern const struct option_spec hardware_trace_option_specs[];

/* For a view of whole calls, which `option` asked for. */
MUST_CHECK struct error *hardware_trace_want_calls(struct hardware_trace_options *options,
						   const char *option);

struct decoded_summary {
	uint64_t instructions;
	/* The mean time from one timestamp to the next, or 0 if there are none. */
	uint64_t resolution_ns;
};

/* Does nothing if no event is wanted. Call it before the trace's frames are named. */
MUST_CHECK struct error *hardware_trace_decode(struct trace *trace, const struct locator *locator,
					       const struct hardware_trace_options *options,
					       struct decoded_summary *ret);
