/*
 * Writes a trace as a perf.data file. perf finds names by itself, from the paths and build-ids,
 * and decodes AUX data from the metadata that the trace has kept for it.
 */
#pragma once

#include "format/perfdata/replay.h"

/*
 * The trace must be of one recording. A stream that cannot seek gets perf's pipe mode. Errors in
 * writing are left in the stream.
 */
MUST_CHECK struct error *perfdata_export(const struct trace *trace,
					 const struct replay_options *options, FILE *out);
