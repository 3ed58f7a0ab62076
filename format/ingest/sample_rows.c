#include "format/ingest/sample_rows.h"

#include "format/ingest/group_counts.h"
#include "format/ingest/skid.h"

void sample_rows_deinit(struct sample_rows *rows)
{
	allocation_rows_deinit(&rows->allocations);
	map_deinit(&rows->counts);
	map_deinit(&rows->wakers);
	thinning_deinit(&rows->thinning);
	address_deriver_deinit(&rows->deriver);
	buffer_deinit(&rows->branch_frames);
	buffer_deinit(&rows->branch_flags);
}

static struct error *resolve_branches(struct sample_rows *rows, const struct resolver *resolver,
				      const struct sample *sample, struct trace_sample *row)
{
	buffer_clear(&rows->branch_frames);
	buffer_clear(&rows->branch_flags);
	for (struct cursor cur = cursor_of(sample->branches); cursor_remaining(&cur);) {
		for (int end = 0; end < 2; end++) {
			struct address address = { cursor_u64(&cur), .mode = ADDRESS_EITHER };
			uint32_t frame;
			TRY(resolve_frame(resolver, address, &frame));
			buffer_put_u32(&rows->branch_frames, frame);
		}
		buffer_put_u64(&rows->branch_flags, cursor_u64(&cur));
	}
	buffer_put_span(&rows->branch_flags, sample->branch_counters);
	row->branch_frames = buffer_span(&rows->branch_frames);
	row->branch_flags = buffer_span(&rows->branch_flags);
	TRY(buffer_check(&rows->branch_frames));
	return buffer_check(&rows->branch_flags);
}

static struct error *resolve_data_and_branches(struct sample_rows *rows,
					       const struct resolver *resolver,
					       const struct sample *sample,
					       struct trace_sample *row)
{
	if (row->data_addr) {
		struct address address = { row->data_addr, ADDRESS_EITHER, .flags = FRAME_DATA };
		TRY(resolve_frame(resolver, address, &row->data_frame));
	}
	return sample->branches.size ? resolve_branches(rows, resolver, sample, row) : NULL;
}

/* What served for unwinding or for deriving an address is stored only if that was asked for. */
static void drop_snapshot(const struct ingest_options *options, struct trace_sample *row)
{
	if (options->keep_stacks)
		return;
	row->user_stack = span_of(NULL, 0);
	if (!options->keep_registers)
		row->user_regs = span_of(NULL, 0);
}

/* A row that borrows a stack is in the mode of that stack's leaf. */
static struct callers *use_saved_stack(struct thread *thread, struct trace_sample *row)
{
	struct callers *callers = &thread->saved_stack;
	if (!callers->addresses.count)
		callers->end = STACK_MISSING;
	else if (callers->addresses.items[0].mode == ADDRESS_KERNEL)
		row->flags =
			(row->flags & ~PERF_RECORD_MISC_CPUMODE_MASK) | PERF_RECORD_MISC_KERNEL;
	return callers;
}

static struct error *save_waker(struct sample_rows *rows, const struct resolver *resolver,
				const struct sample *sample, const struct callers *callers)
{
	uint32_t stack;
	TRY(resolve_stack(resolver, callers, &stack));
	TRY_ALLOC(map_put(&rows->wakers, sample->waiter_tid,
			  map_pair(resolver->context->thread_id, stack)));
	return NULL;
}

static void use_saved_waker(struct sample_rows *rows, uint32_t tid, struct trace_sample *row)
{
	uint64_t ids = map_get(&rows->wakers, tid);
	map_remove(&rows->wakers, tid);
	row->waker = row->waker ?: (uint32_t)(ids >> 32);
	row->waker_stack = (uint32_t)ids;
}

static void count_row(struct sample_rows *rows, const struct trace_sample *row)
{
	/* A wait counts once, in however many pieces it is written. */
	if (row->waited_ns)
		return;
	rows->count++;
	rows->stack_ends[sample_stack_end(row->flags)]++;
}

static struct error *write_weighted(void *context, const struct trace_sample *row)
{
	struct sample_rows *rows = context;
	count_row(rows, row);
	rows->thinned_count += row->wait_count ? row->wait_count - 1 : 0;
	return trace_writer_add(rows->dictionary->writer, TRACE_SAMPLES, row, NULL);
}

struct error *sample_rows_flush(struct sample_rows *rows)
{
	uint64_t before = rows->thinned_count;
	uint32_t event = rows->thinning.held.count ? rows->thinning.held.items[0].event : 0;
	TRY(thinning_flush(&rows->thinning, write_weighted, rows));
	return trace_writer_tally(rows->dictionary->writer, TALLY_THINNED_WAITS, event,
				  rows->thinned_count - before);
}

struct error *sample_rows_write(struct sample_rows *rows, const struct sample *sample,
				const struct sample_context *context, struct callers *callers)
{
	struct thread *thread = context->thread;
	if (sample->stack_use == STACK_USE_SAVE) {
		/* Trade the vectors, so that neither is copied. */
		struct callers spare = thread->saved_stack;
		thread->saved_stack = *callers;
		*callers = spare;
		return NULL;
	}
	struct trace_sample row = sample->row;
	struct resolver resolver = { rows->modules, rows->kernel, rows->dictionary, context,
				     row.time_ns };
	if (sample->block_change && sample->block_change != BLOCK_ALLOCATED)
		return allocation_rows_write(&rows->allocations, &resolver, sample, &row, callers);
	if (sample->stack_use == STACK_USE_WAKER)
		return save_waker(rows, &resolver, sample, callers);
	if (sample->has_waker_stack)
		use_saved_waker(rows, thread->tid, &row);
	if (sample->stack_use == STACK_USE_SAVED) {
		callers = use_saved_stack(thread, &row);
		/* The mappings may have changed since it was saved. */
		struct mapping_finder finder = { .space = &context->space };
		TRY(resolve_fingerprints(callers, &finder, rows->kernel));
	}
	const struct perf_attr *attr = &event_table_row(rows->events, row.event)->attr;
	bool is_live = rows->modules->options->live;
	bool derives_address = is_live && attr_derives_addresses(attr);
	if (derives_address)
		TRY(address_derive(&rows->deriver, &resolver, attr, sample, &row));
	if (attr_has_snapshots(attr) || (sample->link_register && is_live) || derives_address)
		drop_snapshot(rows->modules->options, &row);
	TRY(skid_trim_callers(&resolver, attr, sample, callers));
	if (callers->end == STACK_CUT_SKID)
		TRY(trace_writer_require(rows->dictionary->writer, FEATURE_SKID_CUTS));
	row.thread = context->thread_id;
	row.region = context->region_id;
	row.flags |= (uint32_t)callers->end << SAMPLE_STACK_END_SHIFT;
	if (callers->lacks_managed_frames)
		TRY(trace_writer_tally(rows->dictionary->writer, TALLY_WITHOUT_MANAGED_FRAMES,
				       row.event, row.period));

	TRY(resolve_stack(&resolver, callers, &row.stack));
	TRY(resolve_data_and_branches(rows, &resolver, sample, &row));
	if (sample->is_thinned)
		return thinning_hold(&rows->thinning, &row);
	count_row(rows, &row);
	if (sample->block_change)
		return allocation_rows_write(&rows->allocations, &resolver, sample, &row, callers);
	if (!sample->counts.count)
		return trace_writer_add(rows->dictionary->writer, TRACE_SAMPLES, &row, NULL);
	struct group_reading reading = { rows->events, sample,
					 attr->inherit ? &thread->counts : &rows->counts };
	return group_counts_write(&reading, &row, rows->dictionary->writer);
}
