/* The last stage: gives a sample's frames and stack their ids, and writes its row. */
#pragma once

#include "format/ingest/allocation_rows.h"
#include "format/ingest/derived_address.h"
#include "format/ingest/events.h"
#include "format/ingest/resolve.h"
#include "format/ingest/thinning.h"

struct sample_rows {
	const struct event_table *events;
	struct module_table *modules;
	struct kernel_space *kernel;
	struct dictionary *dictionary;
	struct allocation_rows allocations;

	/* The rows written, without those of group members, and how their stacks end. */
	uint64_t count;
	uint64_t stack_ends[STACK_END_COUNT];
	/* The last count of each event that is not inherited, by the kernel's id. */
	struct map counts;
	/* Maps the tid of a thread that has been woken to the ids of its waker and of that one's
	 * stack. */
	struct map wakers;
	struct thinning thinning;
	/* The waits that have no row, because another stands for them. */
	uint64_t thinned_count;
	struct address_deriver deriver;
	struct buffer branch_frames;
	struct buffer branch_flags;
};

void sample_rows_deinit(struct sample_rows *rows);

/* Samples must come in their order. `callers` may be left with other contents. */
MUST_CHECK struct error *sample_rows_write(struct sample_rows *rows, const struct sample *sample,
					   const struct sample_context *context,
					   struct callers *callers);

/* Writes the rows that were held for thinning. Every sample before must have been written. */
MUST_CHECK struct error *sample_rows_flush(struct sample_rows *rows);
