/*
 * The third stage: works out each sample's callers, on a pool of threads. A sample brings its own
 * context, so a worker needs no lock, and nothing that changes meanwhile has to wait for it.
 *
 * Samples travel in chunks through a window. The pipeline's thread fills the newest chunk while
 * workers unwind the ones before. When the window is full, it hands the oldest on to the last
 * stage, so rows are written in the order in which they came, whatever the number of workers.
 */
#pragma once

#include "common/base/pool.h"
#include "format/ingest/sample_rows.h"

struct sample_chunk;

/* It starts zeroed but for its first two members. */
struct stack_batch {
	struct process_table *processes;
	struct sample_rows *rows;

	struct pool *pool;
	/* One for each worker, made when that first needs it. */
	VECTOR(struct unwinder *) unwinders;
	/* Chunk n is at n modulo the count. Each is made when it is first needed. */
	VECTOR(struct sample_chunk *) window;
	/* The chunks below `written` are done with, and number `filling` is being filled. */
	size_t written, filling;
	/* How many samples are in the window. */
	size_t count;
	/* For a sample that is written at once. */
	struct callers callers;
};

MUST_CHECK struct error *stack_batch_init(struct stack_batch *batch, unsigned int workers);
void stack_batch_deinit(struct stack_batch *batch);

/* Takes a sample of `thread` as it is now. What it borrows must last until the next flush. */
MUST_CHECK struct error *stack_batch_add(struct stack_batch *batch, struct thread *thread,
					 const struct sample *sample);
/* Writes the rows of all the samples so far. No worker is busy afterwards, even after a failure. */
MUST_CHECK struct error *stack_batch_flush(struct stack_batch *batch);
