/*
 * Turns a loaded trace's AUX data into samples of new events, which every view then shows.
 *
 *	streams -> segments -> steps (a decoder, on all CPUs) -> merged by time -> sampler
 *
 * A few segments of each stream are in memory at a time, and the samples go to a temporary file.
 * So memory follows the code that ran, its distinct stacks and the context switches, and not the
 * length of the streams.
 */
#pragma once

#include "format/aux/sampler.h"

void decoding_totals_deinit(struct decoding_totals *totals);

/* Whether any recording has AUX data of a kind for which there is a decoder. */
bool trace_has_decodable_aux(const struct trace *trace);

/*
 * Adds the events, and their samples, threads, frames and stacks. Events that get no sample are
 * marked as side band. The trace must have been loaded with its callers and all its mappings.
 */
MUST_CHECK struct error *trace_decode_aux(struct trace *trace, const struct itrace_options *options,
					  const struct code_source *code,
					  struct decoding_totals *ret);
