#include "format/ingest/allocation_rows.h"

struct kept_block {
	struct trace_allocation row;
	uint32_t pid;
	/* Its ids are of an earlier epoch. */
	struct sample_context context;
	size_t depth;
	struct address addresses[];
};

static void forget(struct allocation_rows *rows, struct kept_block *block)
{
	if (block)
		process_table_release(rows->processes, &block->context);
	free(block);
}

void allocation_rows_deinit(struct allocation_rows *rows)
{
	size_t position = 0;
	for (struct kept_block *block; (block = map_next_pointer(&rows->kept, &position));)
		forget(rows, block);
	map_deinit(&rows->kept);
}

static struct error *keep(struct allocation_rows *rows, const struct sample_context *context,
			  uint32_t pid, const struct trace_allocation *row,
			  const struct callers *callers)
{
	size_t depth = callers->addresses.count;
	AUTO_FREE struct kept_block *made = malloc(sizeof(*made) + depth * sizeof(struct address));
	TRY_ALLOC(made && map_put(&rows->kept, row->block, (uintptr_t)made));
	struct kept_block *block = take_ptr(&made);
	*block = (struct kept_block){ *row, pid, sample_context_copy(context), depth };
	for (size_t i = 0; i < depth; i++)
		block->addresses[i] = callers->addresses.items[i];
	return NULL;
}

struct error *allocation_rows_write(struct allocation_rows *rows, const struct resolver *resolver,
				    const struct sample *sample, const struct trace_sample *row,
				    const struct callers *callers)
{
	struct trace_allocation allocation = { sample->block_change, .block = row->id,
					       .time_ns = row->time_ns };
	if (sample->block_change == BLOCK_ALLOCATED) {
		allocation.thread = row->thread;
		allocation.stack = row->stack;
		allocation.flags = row->flags;
		allocation.region = row->region;
		allocation.size = row->weight;
		allocation.bytes = row->period;
		allocation.calls = row->count;
		if (resolver->modules->options->carries_blocks_over)
			TRY(keep(rows, resolver->context, sample->pid, &allocation, callers));
	} else {
		forget(rows, map_get_pointer(&rows->kept, row->id));
		map_remove(&rows->kept, row->id);
	}
	return trace_writer_add(resolver->dictionary->writer, TRACE_ALLOCATIONS, &allocation, NULL);
}

static struct error *restate(struct allocation_rows *rows, struct resolver resolver,
			     const struct kept_block *block, struct callers *callers)
{
	struct trace_allocation row = block->row;
	row.change = BLOCK_CARRIED_OVER;
	row.time_ns = resolver.time_ns;
	row.region = 0;
	/* The process stands in for a thread that ended so long ago that it is forgotten. */
	struct thread *thread = block->context.thread;
	if (!thread->process)
		TRY(process_table_thread(rows->processes, block->pid, block->pid, &thread));
	TRY(process_table_thread_id(rows->processes, thread, &row.thread));

	resolver.context = &block->context;
	resolver.time_ns = block->row.time_ns;
	TRY_ALLOC(vector_resize(&callers->addresses, block->depth));
	for (size_t i = 0; i < block->depth; i++)
		callers->addresses.items[i] = block->addresses[i];
	struct mapping_finder finder = { .space = &block->context.space };
	TRY(resolve_fingerprints(callers, &finder, resolver.kernel));
	TRY(resolve_stack(&resolver, callers, &row.stack));
	return trace_writer_add(resolver.dictionary->writer, TRACE_ALLOCATIONS, &row, NULL);
}

struct error *allocation_rows_restate(struct allocation_rows *rows, struct resolver resolver)
{
	AUTO(callers_deinit) struct callers callers = { 0 };
	size_t position = 0;
	for (const struct kept_block *block; (block = map_next_pointer(&rows->kept, &position));)
		TRY(restate(rows, resolver, block, &callers));
	return NULL;
}
