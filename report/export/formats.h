/*
 * The formats of `pmrec export`. Each writes the samples that the input's filter keeps, weighted
 * by period. Errors in writing are left in the stream.
 */
#pragma once

#include "report/aggregate/call_tree.h"
#include "report/warnings/warnings.h"

struct export
{
	struct input *input;
	/* The samples, added up by region too. Their frames are not resolved yet. */
	struct sums sums;
	/* What a format has to add to the warnings that follow the export. */
	struct warnings warnings;
};

MUST_CHECK struct error *export_folded(struct export *export, FILE *out);
/* Not yet compressed. */
MUST_CHECK struct error *export_pprof(struct export *export, FILE *out);
MUST_CHECK struct error *export_firefox(struct export *export, FILE *out);
/* The input must have been opened with hardware_trace_want_calls(). */
MUST_CHECK struct error *export_chrome(struct export *export, FILE *out);
/* In perf's pipe mode, if `out` cannot seek. */
MUST_CHECK struct error *export_perf(struct export *export, FILE *out);
MUST_CHECK struct error *export_aux(struct export *export, const char *folder);

/* The index of the file that a thread was recorded in. */
static inline uint32_t thread_recording(const struct trace *trace, uint32_t thread)
{
	return trace->processes.items[trace->threads.items[thread].process].recording;
}
