#include "format/ingest/stacks.h"

#include "format/ingest/interleave.h"

/* Enough work to be worth waking a thread for, and little enough to spread a small batch. */
#define SAMPLES_PER_CHUNK 32
#define CHUNKS_PER_WORKER 8
/* A call chain with fewer addresses is looked up sooner than it is handed over. */
#define SHORTEST_SHARED_CHAIN 24

struct pending_sample {
	struct sample sample;
	struct sample_context context;
	struct callers callers;
	/* The sample's managed frames, which their source keeps only for a moment. */
	struct buffer managed_frames;
};

struct sample_chunk {
	size_t count;
	struct pending_sample samples[SAMPLES_PER_CHUNK];
};

static struct sample_chunk **chunk_at(const struct stack_batch *batch, size_t number)
{
	return &batch->window.items[number % batch->window.count];
}

static struct error *find_callers(struct stack_batch *batch, unsigned int worker,
				  const struct sample *sample, const struct sample_context *context,
				  struct callers *ret)
{
	struct unwinder **unwinder = &batch->unwinders.items[worker];
	if ((sample->snapshot.register_mask || sample->link_register) && !*unwinder)
		TRY(unwinder_create(unwinder));
	struct mapping_finder finder = { .space = &context->space };
	struct callers_source source = { sample, &context->space, batch->rows->modules, *unwinder,
					 &finder };
	TRY(callers_collect(&source, ret));
	if (atomic_load_explicit(&source.modules->has_python, memory_order_relaxed))
		TRY(interleave_managed_frames(&sample->managed, &finder, ret));
	if (sample->hidden_code.size)
		callers_hide_code(ret, sample);
	return resolve_fingerprints(ret, &finder, batch->rows->kernel);
}

/*
 * All that runs on the workers. tests/bench/unwinding.py tells parallel from serial by this name.
 */
static struct error *unwind_chunk(void *batch, size_t number, unsigned int worker)
{
	struct sample_chunk *chunk = *chunk_at(batch, number);
	for (struct pending_sample *it = chunk->samples; it < chunk->samples + chunk->count; it++)
		TRY(find_callers(batch, worker, &it->sample, &it->context, &it->callers));
	return NULL;
}

struct error *stack_batch_init(struct stack_batch *batch, unsigned int workers)
{
	TRY_ALLOC(vector_resize(&batch->unwinders, workers) &&
		  vector_resize(&batch->window, workers > 1 ? workers * CHUNKS_PER_WORKER : 1));
	return pool_create(workers, unwind_chunk, batch, &batch->pool);
}

static void empty_chunk(struct stack_batch *batch, struct sample_chunk *chunk)
{
	for (size_t i = 0; i < chunk->count; i++)
		process_table_release(batch->processes, &chunk->samples[i].context);
	batch->count -= chunk->count;
	chunk->count = 0;
}

void stack_batch_deinit(struct stack_batch *batch)
{
	pool_destroy(batch->pool);
	vector_for_each(chunk, &batch->window) {
		if (!*chunk)
			continue;
		empty_chunk(batch, *chunk);
		for (size_t i = 0; i < SAMPLES_PER_CHUNK; i++) {
			callers_deinit(&(*chunk)->samples[i].callers);
			buffer_deinit(&(*chunk)->samples[i].managed_frames);
		}
		free(*chunk);
	}
	vector_deinit(&batch->window);
	vector_for_each(unwinder, &batch->unwinders)
		unwinder_destroy(*unwinder);
	vector_deinit(&batch->unwinders);
	callers_deinit(&batch->callers);
}

/*
 * Neither what a worker has written nor the dictionary is in this CPU's cache. Each step of
 * fetching needs the one before, and so is taken one sample later.
 */
static void prefetch_following(const struct stack_batch *batch,
			       const struct pending_sample *current, size_t following)
{
	for (size_t at = 0; following >= 3 && at < sizeof(*current); at += CACHE_LINE_SIZE)
		prefetch((const uint8_t *)&current[3] + at);
	if (following >= 2)
		resolve_prefetch_leaf(&current[2].callers);
	if (following >= 1)
		resolve_prefetch_ids(batch->rows->dictionary, &current[1].callers);
}

static struct error *write_oldest_chunk(struct stack_batch *batch)
{
	TRY(pool_wait(batch->pool, batch->written + 1));
	struct sample_chunk *chunk = *chunk_at(batch, batch->written);
	for (size_t i = 0; i < chunk->count; i++) {
		struct pending_sample *it = &chunk->samples[i];
		prefetch_following(batch, it, chunk->count - 1 - i);
		TRY(sample_rows_write(batch->rows, &it->sample, &it->context, &it->callers));
	}
	empty_chunk(batch, chunk);
	batch->written++;
	return NULL;
}

/* After a failure, what the samples in the window borrow may go away, so they are given up. */
static struct error *give_up(struct stack_batch *batch, struct error *err)
{
	err = error_first(err, pool_wait(batch->pool, batch->filling));
	vector_for_each(chunk, &batch->window) {
		if (*chunk)
			empty_chunk(batch, *chunk);
	}
	batch->written = batch->filling;
	return err;
}

static struct error *write_at_once(struct stack_batch *batch, const struct sample *sample,
				   struct sample_context *context)
{
	struct error *err = find_callers(batch, 0, sample, context, &batch->callers);
	err = err ?: sample_rows_write(batch->rows, sample, context, &batch->callers);
	process_table_release(batch->processes, context);
	return err;
}

static bool is_worth_sharing(const struct sample *sample)
{
	return sample->snapshot.register_mask ||
	       sample->chain.size >= SHORTEST_SHARED_CHAIN * sizeof(uint64_t);
}

struct error *stack_batch_add(struct stack_batch *batch, struct thread *thread,
			      const struct sample *sample)
{
	bool needs_ids = sample->stack_use != STACK_USE_SAVE;
	if (!batch->count && !is_worth_sharing(sample)) {
		struct sample_context context;
		TRY(process_table_capture(batch->processes, thread, needs_ids, &context));
		return write_at_once(batch, sample, &context);
	}
	struct sample_chunk **chunk = chunk_at(batch, batch->filling);
	TRY_ALLOC(*chunk || (*chunk = calloc(1, sizeof(**chunk))));
	struct pending_sample *pending = &(*chunk)->samples[(*chunk)->count];
	pending->sample = *sample;
	buffer_clear(&pending->managed_frames);
	buffer_put_span(&pending->managed_frames, sample->managed.frames);
	TRY(buffer_check(&pending->managed_frames));
	pending->sample.managed.frames = buffer_span(&pending->managed_frames);
	TRY(process_table_capture(batch->processes, thread, needs_ids, &pending->context));
	batch->count++;
	if (++(*chunk)->count < SAMPLES_PER_CHUNK)
		return NULL;
	pool_submit(batch->pool, ++batch->filling);
	struct error *err = NULL;
	if (batch->filling - batch->written == batch->window.count)
		err = write_oldest_chunk(batch);
	return err ? give_up(batch, err) : NULL;
}

struct error *stack_batch_flush(struct stack_batch *batch)
{
	const struct sample_chunk *last = *chunk_at(batch, batch->filling);
	batch->filling += last && last->count;
	/* A lone chunk is not worth waking a worker for. */
	if (batch->filling - batch->written > 1)
		pool_submit(batch->pool, batch->filling);
	struct error *err = NULL;
	while (!err && batch->written < batch->filling)
		err = write_oldest_chunk(batch);
	return err ? give_up(batch, err) : NULL;
}
