/*
 * The source that reads a trace of one recording. Samples that have kept their snapshots are
 * handed over with those, to be unwound again, and the others with the stacks that they have.
 */
#pragma once

#include "format/ingest/ingest.h"
#include "format/trace/trace.h"

/* Defines the events and pushes everything but tallies. `ret` is how many snapshots there were. */
MUST_CHECK struct error *trace_rows_push(const struct trace *trace, struct ingest *ingest,
					 uint64_t *ret);
/* The same without the samples. */
MUST_CHECK struct error *trace_rows_push_tasks(const struct trace *trace, struct ingest *ingest);
