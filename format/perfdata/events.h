/*
 * Completes the events of a perf.data file from its features: names, groups, PMUs and tracepoint
 * formats. An event that the file does not name gets the name that perf would show.
 */
#pragma once

#include "format/perfdata/file.h"
#include "format/trace/rows.h"

MUST_CHECK struct error *perfdata_describe_events(struct perfdata_file *file);

/* The row of a described event. Its id in the trace must be its index plus one. */
struct trace_event perfdata_event_row(const struct perfdata_file *file,
				      const struct perfdata_event *event);
