/*
 * Keeps task changes in the trace's table of records, for `pmrec script` and for perf. A change
 * that came from the kernel has its record. For any other, the row is made here.
 */
#pragma once

#include "format/ingest/input.h"
#include "format/trace/writer.h"

/* `scratch` only saves allocations. Mappings have a table of their own, and get no row. */
MUST_CHECK struct error *record_rows_write(struct trace_writer *writer,
					   const struct task_change *change,
					   struct buffer *scratch);
