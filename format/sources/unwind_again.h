/*
 * Unwinds the stack snapshots of a trace once more, with the binaries that are at hand now, by
 * passing the trace through the pipeline. Names that only the old trace has are carried over.
 */
#pragma once

#include "format/sources/import_options.h"
#include "format/trace/trace.h"
#include "format/trace/writer.h"

/* Writes the whole new trace. `trace` must be of one recording. */
MUST_CHECK struct error *unwind_again(const struct trace *trace,
				      const struct import_options *options,
				      struct trace_writer *writer);
