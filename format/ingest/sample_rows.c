#include "format/ingest/state.h"

/* Fewer samples are unwound sooner than a thread is started. */
#define SAMPLES_PER_WORKER 32
/* A live recording leaves most of the machine to the program. */
#define CPUS_PER_LIVE_WORKER 2

struct error *samples_add(struct ingest *ingest, const struct kernel_record *record, uint32_t event)
{
	const struct record_origin *origin = &record->origin;
	/* Making a thread can free an earlier one of its number, which the batch may point to. */
	if (ingest->batch_count &&
	    !task_table_find_thread(&ingest->tasks, origin->pid, origin->tid))
		TRY(samples_finish_batch(ingest));
	struct pending_sample *sample = &ingest->batch[ingest->batch_count];
	sample->record = *record;
	sample->event = event;
	TRY(task_table_thread(&ingest->tasks, origin->pid, origin->tid, &sample->thread));
	ingest->batch_count++;
	ingest->sample_sums.items[event].count++;
	ingest->sample_sums.items[event].period += record->sample.period;
	bool waits = attr_has_snapshots(&ingest->events.items[event].attr) &&
		     ingest->batch_count < SAMPLE_BATCH_SIZE;
	return waits ? NULL : samples_finish_batch(ingest);
}

struct error *samples_place(struct ingest *ingest, struct thread *thread,
			    const struct callers *callers, struct trace_sample *row)
{
	ingest->sample_time_ns = row->time_ns;
	TRY(task_table_thread_id(&ingest->tasks, thread, &row->thread));
	TRY(resolve_stack(ingest, thread->process, callers, &row->stack));
	TRY(regions_id(ingest, thread, &row->region));
	row->flags |= (uint32_t)callers->end << SAMPLE_STACK_END_SHIFT;
	ingest->progress.samples++;
	ingest->progress.stack_ends[callers->end]++;
	return NULL;
}

static struct error *resolve_branches(struct ingest *ingest, const struct pending_sample *pending,
				      struct trace_sample *row)
{
	const struct kernel_sample *sample = &pending->record.sample;
	buffer_clear(&ingest->branch_frames);
	buffer_clear(&ingest->branch_flags);
	for (struct cursor cur = cursor_of(sample->branches); cursor_remaining(&cur);) {
		for (int end = 0; end < 2; end++) {
			struct address address = { cursor_u64(&cur), ADDRESS_EITHER, 0 };
			uint32_t frame;
			TRY(resolve_frame(ingest, pending->thread->process, address, &frame));
			buffer_put_u32(&ingest->branch_frames, frame);
		}
		buffer_put_u64(&ingest->branch_flags, cursor_u64(&cur));
	}
	buffer_put_span(&ingest->branch_flags, sample->branch_counters);
	row->branch_frames = buffer_span(&ingest->branch_frames);
	row->branch_flags = buffer_span(&ingest->branch_flags);
	TRY(buffer_check(&ingest->branch_frames));
	return buffer_check(&ingest->branch_flags);
}

/* The fields that go into the trace as the kernel gave them. */
static struct trace_sample row_of(const struct ingest *ingest, const struct pending_sample *pending)
{
	const struct kernel_record *record = &pending->record;
	const struct kernel_sample *sample = &record->sample;
	bool keeps_stack = ingest->options.keep_stacks ||
			   !attr_has_snapshots(&ingest->events.items[pending->event].attr);
	return (struct trace_sample){
		.event = pending->event,
		.cpu = record->origin.cpu,
		.flags = record->misc,
		.time_ns = record->origin.time_ns,
		.period = sample->period,
		.id = record->origin.id,
		.stream_id = record->origin.stream_id,
		.data_addr = sample->data_addr,
		.weight = sample->weight,
		.data_source = sample->data_source,
		.transaction = sample->transaction,
		.physical_addr = sample->physical_addr,
		.cgroup = sample->cgroup,
		.data_page_size = sample->data_page_size,
		.code_page_size = sample->code_page_size,
		.branch_index = sample->branch_index,
		.raw = sample->raw,
		.user_regs = keeps_stack || ingest->options.keep_registers ? sample->user_regs
									   : span_of(NULL, 0),
		.interrupt_regs = sample->interrupt_regs,
		.user_stack = keeps_stack ? sample->user_stack : span_of(NULL, 0),
		.aux = sample->aux,
	};
}

static struct error *write_sample(struct ingest *ingest, struct pending_sample *pending)
{
	struct thread *thread = pending->thread;
	if (pending->event == ingest->off_cpu_event) {
		/* It only tells where the thread blocks. Trade vectors, so that neither is copied.
		 */
		struct callers spare = thread->blocked_callers;
		thread->blocked_callers = pending->callers;
		pending->callers = spare;
		return NULL;
	}
	struct trace_sample row = row_of(ingest, pending);
	TRY(samples_place(ingest, thread, &pending->callers, &row));
	if (row.data_addr) {
		struct address address = { row.data_addr, ADDRESS_EITHER, FRAME_DATA };
		TRY(resolve_frame(ingest, thread->process, address, &row.data_frame));
	}
	if (pending->record.sample.branches.size)
		TRY(resolve_branches(ingest, pending, &row));
	if (pending->record.sample.counts.size)
		return group_counts_write(ingest, pending, &row);
	return trace_writer_add(ingest->dictionary.writer, TRACE_SAMPLES, &row, NULL);
}

static struct error *collect_callers(void *context, size_t index, unsigned int worker)
{
	struct ingest *ingest = context;
	struct pending_sample *sample = &ingest->batch[index];
	const struct perf_attr *attr = &ingest->events.items[sample->event].attr;
	if (attr_has_snapshots(attr) && !ingest->unwinders[worker])
		TRY(unwinder_create(&ingest->unwinders[worker]));
	struct callers_source source = { attr, &sample->record, &sample->thread->process->space,
					 &ingest->modules, ingest->unwinders[worker] };
	return callers_collect(&source, &sample->callers);
}

struct error *samples_finish_batch(struct ingest *ingest)
{
	size_t count = ingest->batch_count;
	ingest->batch_count = 0;
	unsigned int workers = count / SAMPLES_PER_WORKER;
	if (workers > 1)
		workers = MIN(workers, parallel_workers() /
					       (ingest->options.live ? CPUS_PER_LIVE_WORKER : 1));
	if (workers > 1)
		TRY(parallel_for(count, workers, collect_callers, ingest));
	for (size_t i = 0; i < count; i++) {
		if (workers <= 1)
			TRY(collect_callers(ingest, i, 0));
		TRY(write_sample(ingest, &ingest->batch[i]));
	}
	return NULL;
}
