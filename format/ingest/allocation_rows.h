/*
 * Writes the table of allocations. Where a recording goes on in further files, each of those must
 * know the blocks that are live at its start, and so the stacks of live blocks are then kept.
 */
#pragma once

#include "format/ingest/resolve.h"

/* It starts zeroed but for `processes`. */
struct allocation_rows {
	struct process_table *processes;
	/* From a live block's number to its struct kept_block. */
	struct map kept;
};

void allocation_rows_deinit(struct allocation_rows *rows);

/* For a sample with a `block_change`. `row` is its own, with the ids filled in for a new block. */
MUST_CHECK struct error *allocation_rows_write(struct allocation_rows *rows,
					       const struct resolver *resolver,
					       const struct sample *sample,
					       const struct trace_sample *row,
					       const struct callers *callers);

/* Carries the live blocks over into a new file. The resolver needs no context. */
MUST_CHECK struct error *allocation_rows_restate(struct allocation_rows *rows,
						 struct resolver resolver);
