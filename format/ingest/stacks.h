/*
 * The third stage: works out each sample's callers. Samples collect in a batch, each with its
 * context, so they can be unwound side by side whatever has changed between them. They then go on
 * to the last stage in the order in which they came.
 */
#pragma once

#include "common/base/parallel.h"
#include "format/ingest/sample_rows.h"

struct pending_sample {
	struct sample sample;
	struct sample_context context;
	struct callers callers;
};

struct stack_batch {
	struct process_table *processes;
	struct sample_rows *rows;

	/* The first `count` are in use. The others keep their memory for later. */
	VECTOR(struct pending_sample) samples;
	size_t count;
	struct unwinder *unwinders[PARALLEL_MAX_WORKERS];
};

void stack_batch_deinit(struct stack_batch *batch);

/* Takes a sample of `thread` as it is now. What it borrows must last until the next flush. */
MUST_CHECK struct error *stack_batch_add(struct stack_batch *batch, struct thread *thread,
					 const struct sample *sample);
/* Writes the rows of all the samples so far. The batch is empty even after a failure. */
MUST_CHECK struct error *stack_batch_flush(struct stack_batch *batch);
