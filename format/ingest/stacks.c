#include "format/ingest/stacks.h"

#define BATCH_SIZE 256
/* Fewer samples are unwound sooner than a thread is started. */
#define SAMPLES_PER_WORKER 32
/* A live recording leaves most of the machine to the program. */
#define CPUS_PER_LIVE_WORKER 2

static void empty(struct stack_batch *batch)
{
	for (size_t i = 0; i < batch->count; i++)
		process_table_release(batch->processes, &batch->samples.items[i].context);
	batch->count = 0;
}

void stack_batch_deinit(struct stack_batch *batch)
{
	empty(batch);
	vector_for_each(pending, &batch->samples)
		callers_deinit(&pending->callers);
	vector_deinit(&batch->samples);
	for (size_t i = 0; i < ARRAY_SIZE(batch->unwinders); i++)
		unwinder_destroy(batch->unwinders[i]);
}

struct error *stack_batch_add(struct stack_batch *batch, struct thread *thread,
			      const struct sample *sample)
{
	if (batch->count == batch->samples.count)
		TRY_ALLOC(vector_add(&batch->samples));
	struct pending_sample *pending = &batch->samples.items[batch->count];
	pending->sample = *sample;
	TRY(process_table_capture(batch->processes, thread, sample->stack_use != STACK_USE_SAVE,
				  &pending->context));
	/* A sample that needs no unwinding waits only if others are ahead of it. */
	bool waits = batch->count++ || sample->snapshot.register_mask;
	return waits && batch->count < BATCH_SIZE ? NULL : stack_batch_flush(batch);
}

static struct error *collect_callers(void *context, size_t index, unsigned int worker)
{
	struct stack_batch *batch = context;
	struct pending_sample *pending = &batch->samples.items[index];
	bool unwinds = pending->sample.snapshot.register_mask || pending->sample.link_register;
	if (unwinds && !batch->unwinders[worker])
		TRY(unwinder_create(&batch->unwinders[worker]));
	struct callers_source source = { &pending->sample, &pending->context.space,
					 batch->processes->modules, batch->unwinders[worker] };
	return callers_collect(&source, &pending->callers);
}

static struct error *write_all(struct stack_batch *batch)
{
	bool live = batch->processes->modules->options->live;
	unsigned int workers = batch->count / SAMPLES_PER_WORKER;
	if (workers > 1)
		workers = MIN(workers, parallel_workers() / (live ? CPUS_PER_LIVE_WORKER : 1));
	if (workers > 1)
		TRY(parallel_for(batch->count, workers, collect_callers, batch));
	for (size_t i = 0; i < batch->count; i++) {
		struct pending_sample *pending = &batch->samples.items[i];
		if (workers <= 1)
			TRY(collect_callers(batch, i, 0));
		TRY(sample_rows_write(batch->rows, &pending->sample, &pending->context,
				      &pending->callers));
	}
	return NULL;
}

struct error *stack_batch_flush(struct stack_batch *batch)
{
	struct error *err = write_all(batch);
	empty(batch);
	return err;
}
