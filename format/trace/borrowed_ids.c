#include "format/trace/borrowed_ids.h"

#include "format/trace/definitions.h"
#include "format/trace/leaves.h"

/* Maps are kept while they hold no more ids than this many, plus so many for each distinct row. */
#define KEPT_IDS_FREE (64 * KIB)
#define KEPT_IDS_PER_ROW 2

void ids_keep_or_drop(struct trace *trace, struct epoch *epoch, uint64_t tables)
{
	struct trace_loader *loader = trace->loader;
	uint64_t droppable = 0, ids = 0;
	for (enum trace_table table = 0; table < TRACE_TABLE_COUNT; table++) {
		if (tables & BIT(table) && schema_of(table)->flags & TABLE_MERGED &&
		    epoch->ids[table].rows) {
			droppable |= BIT(table);
			ids += epoch->ids[table].last_id;
		}
	}
	uint64_t budget =
		KEPT_IDS_FREE + KEPT_IDS_PER_ROW * (trace->frames.count + trace->stacks.count);
	/* The first epoch's rows are not indexed unless another follows, so could not be found. */
	if (loader->kept_ids + ids <= budget || epoch == loader->epochs.items[0] ||
	    loader->options.rewrites_stacks) {
		loader->kept_ids += ids;
		return;
	}
	epoch_forget(epoch, droppable);
	epoch->transient_tables |= droppable;
	loader->transient_tables |= droppable;
}

static struct error *find_ids(const struct trace *trace, struct epoch *epoch,
			      struct table_decoder *decoder)
{
	for (size_t i = 0; i < epoch->block_count; i++) {
		const struct trace_block *block = &trace->blocks.items[epoch->first_block + i];
		if (!(block->tables & epoch->transient_tables))
			continue;
		struct chunk chunk;
		for (struct span run = block->chunks;
		     chunk_run_next(&run, epoch->transient_tables, &chunk);) {
			if (chunk.table == TRACE_STACKS && trace->loader->options.leaves_only)
				TRY(leaves_find(trace, epoch, &chunk, decoder));
			else
				TRY(definitions_find(trace, epoch, &chunk, decoder));
		}
		loader_release_block(trace->loader, block);
	}
	return NULL;
}

struct error *ids_borrow(const struct trace *trace, struct epoch *epoch,
			 struct table_decoder *decoder)
{
	pthread_mutex_lock(&epoch->lock);
	struct error *err = epoch->readers ? NULL : find_ids(trace, epoch, decoder);
	if (err)
		epoch_forget(epoch, epoch->transient_tables);
	else
		epoch->readers++;
	pthread_mutex_unlock(&epoch->lock);
	return err;
}

void ids_return(struct epoch *epoch)
{
	pthread_mutex_lock(&epoch->lock);
	if (--epoch->readers == 0)
		epoch_forget(epoch, epoch->transient_tables);
	pthread_mutex_unlock(&epoch->lock);
}
