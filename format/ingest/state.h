/* The pipeline's state, and the stages that its files offer each other. */
#pragma once

#include "common/base/parallel.h"
#include "format/ingest/jit.h"
#include "format/ingest/kernel_space.h"
#include "format/ingest/order.h"
#include "format/ingest/processes.h"

/* A sample between its decoding and its row. */
struct pending_sample {
	struct kernel_record record;
	uint32_t event;
	struct thread *thread;
	struct callers callers;
};

#define SAMPLE_BATCH_SIZE 256

struct ingest {
	struct ingest_options options;
	struct ingest_progress progress;

	/* By id. Item 0 has the attr of the records that pmrec makes. */
	VECTOR(struct trace_event) events;
	VECTOR(struct sample_sum) sample_sums;
	struct arena event_strings;
	struct map events_by_kernel_id;
	uint32_t off_cpu_event;

	struct order_queue queue;
	struct module_table modules;
	struct dictionary dictionary;
	struct task_table tasks;
	struct kernel_space kernel;
	/* The dictionary's weight once the epoch had defined the live processes. */
	size_t epoch_base_weight;
	/* Of the last record processed. */
	uint64_t time_ns;
	/* Of the sample being resolved, which can be earlier. */
	uint64_t sample_time_ns;
	/* Every record has been processed. */
	bool finished;

	/* Samples with no other record between them, which can be unwound side by side. */
	struct pending_sample batch[SAMPLE_BATCH_SIZE];
	size_t batch_count;
	struct unwinder *unwinders[PARALLEL_MAX_WORKERS];

	/* The last count of each event that is not inherited, by the kernel's id. */
	struct map counts;
	struct buffer made_record;
	struct buffer branch_frames;
	struct buffer branch_flags;
};

/* resolve.c: from runtime addresses to ids. */
MUST_CHECK struct error *resolve_frame(struct ingest *ingest, struct process *process,
				       struct address address, uint32_t *ret);
MUST_CHECK struct error *resolve_stack(struct ingest *ingest, struct process *process,
				       const struct callers *callers, uint32_t *ret);

/* samples.c: adds a sample to the batch, whose bytes must last until the batch is written. */
MUST_CHECK struct error *samples_add(struct ingest *ingest, const struct kernel_record *record,
				     uint32_t event);
MUST_CHECK struct error *samples_finish_batch(struct ingest *ingest);
/* Completes a row with its thread, stack and region, and counts it. The caller writes it. */
MUST_CHECK struct error *samples_place(struct ingest *ingest, struct thread *thread,
				       const struct callers *callers, struct trace_sample *row);

/* group_counts.c: writes a sample that carries counts, and a row for each other member. */
MUST_CHECK struct error *group_counts_write(struct ingest *ingest,
					    const struct pending_sample *sample,
					    struct trace_sample *row);

/* off_cpu.c: follows a SWITCH record; writes the time that threads have been blocked so far. */
MUST_CHECK struct error *off_cpu_switch(struct ingest *ingest, const struct kernel_record *record);
MUST_CHECK struct error *off_cpu_flush(struct ingest *ingest, uint64_t time_ns);

/* regions.c: follows a mark; gives the id of a thread's innermost region, or 0. */
MUST_CHECK struct error *regions_apply(struct ingest *ingest, const struct kernel_record *record);
MUST_CHECK struct error *regions_id(struct ingest *ingest, struct thread *thread, uint32_t *ret);

/* side_band.c: follows and keeps any record but a sample. `module` is that of a mapping. */
MUST_CHECK struct error *side_band_apply(struct ingest *ingest, const struct kernel_record *record,
					 uint32_t event, struct module *module);
/* Whether a record maps something into a process, as opposed to the kernel or a guest. */
bool side_band_is_user_mapping(const struct kernel_record *record);
/* Whether it changes a process outside this PID namespace. Those all have id 0, and so mix. */
bool side_band_is_of_stranger(const struct kernel_record *record);

/* naming.c: writes the symbols of the places that were hit since the last time. */
MUST_CHECK struct error *naming_embed(struct ingest *ingest);
