#include "format/sources/trace_rows.h"

#include <sys/mman.h>

#include "format/sources/kernel_records.h"
#include "format/sources/stored.h"
#include "format/trace/scan.h"

/* Bounds the memory of the snapshots that wait in the pipeline. */
#define SNAPSHOTS_PER_ADVANCE 1024

struct row_source {
	const struct trace *trace;
	struct ingest *ingest;
	uint64_t snapshots;
	/* From a tid to the thread row whose name it was last given. */
	struct map named_threads;
	struct buffer chain, branches;
	/* The last sample that read its group's counts, packed. */
	struct buffer leader;
};

static void row_source_deinit(struct row_source *source)
{
	map_deinit(&source->named_threads);
	buffer_deinit(&source->chain);
	buffer_deinit(&source->branches);
	buffer_deinit(&source->leader);
}

static struct error *push_region_mark(struct ingest *ingest, const struct trace_record *row)
{
	AUTO_FREE char *name =
		strndup(row->body.size ? (const char *)row->body.data : "", row->body.size);
	TRY_ALLOC(name);
	struct task_change mark = {
		.kind = row->type == RECORD_REGION_BEGIN ? CHANGE_REGION_BEGIN : CHANGE_REGION_END,
		.pid = row->pid,
		.tid = row->tid,
		.cpu = row->cpu,
		.time_ns = row->time_ns,
		.name = name,
	};
	return ingest_push_change(ingest, &mark);
}

static struct error *push_records(const struct trace *trace, struct ingest *ingest)
{
	AUTO_TRACE_SCAN struct trace_scan scan;
	trace_scan_init(&scan, trace, TRACE_RECORDS);
	for (struct trace_record row; trace_scan_next(&scan, &row);) {
		bool is_mark = row.type == RECORD_REGION_BEGIN || row.type == RECORD_REGION_END;
		TRY(is_mark ? push_region_mark(ingest, &row)
			    : kernel_records_push_stored(ingest, &row));
	}
	return trace_scan_check(&scan);
}

static uint32_t pid_of(const struct trace *trace, const struct trace_thread *thread)
{
	return trace->processes.items[thread->process].pid;
}

static struct error *push_states(const struct trace *trace, struct ingest *ingest)
{
	AUTO_TRACE_SCAN struct trace_scan scan;
	trace_scan_init(&scan, trace, TRACE_STATES);
	for (struct trace_state row; trace_scan_next(&scan, &row);) {
		const struct trace_thread *thread = &trace->threads.items[row.thread];
		const struct trace_thread *waker = &trace->threads.items[row.waker];
		struct task_change change = {
			CHANGE_STATE,
			pid_of(trace, thread),
			thread->tid,
			TRACE_NONE,
			row.time_ns,
			.name = waker->comm,
			.state = { row.state, row.cause, pid_of(trace, waker),
				   row.waker ? waker->tid : 0 },
		};
		TRY(ingest_push_change(ingest, &change));
	}
	return trace_scan_check(&scan);
}

/* Arguments have no time of their own. Their process is certain to exist when it maps a file. */
static struct error *push_arguments(const struct trace *trace, struct ingest *ingest)
{
	AUTO_MAP struct map times = { 0 };
	vector_for_each(mapping, &trace->mappings)
		TRY_ALLOC(map_put(&times, mapping->process, mapping->time_ns));
	vector_for_each(row, &trace->arguments) {
		struct task_change change = {
			CHANGE_ARGUMENTS,
			trace->processes.items[row->process].pid,
			.time_ns = map_get(&times, row->process),
			.fork = { row->parent_pid, .existed = row->parent_pid != TRACE_NONE },
			.arguments.text = row->text,
		};
		if (change.time_ns)
			TRY(ingest_push_change(ingest, &change));
	}
	return NULL;
}

static struct task_change change_of_mapping(const struct trace *trace,
					    const struct trace_mapping *mapping)
{
	const struct trace_module *module = &trace->modules.items[mapping->module];
	uint32_t pid = trace->processes.items[mapping->process].pid;
	return (struct task_change){
		.kind = mapping->process ? CHANGE_MAPPING : CHANGE_KERNEL_MAPPING,
		.pid = pid,
		.tid = pid,
		.cpu = TRACE_NONE,
		.time_ns = mapping->time_ns,
		.mapping = {
			.start = mapping->start,
			.size = mapping->size,
			.offset = mapping->offset,
			.major = mapping->device >> 32,
			.minor = mapping->device,
			.inode = mapping->inode,
			.inode_generation = mapping->inode_generation,
			.build_id = module->identity,
			.protection = mapping->protection ?: PROT_READ | PROT_EXEC,
			.flags = mapping->flags,
			.path = module->path,
		},
	};
}

static struct error *push_mappings(const struct trace *trace, struct ingest *ingest)
{
	AUTO_VECTOR mapping_vector mappings = { 0 };
	TRY(stored_mappings(trace, &mappings));
	vector_for_each(mapping, &mappings) {
		struct task_change change = change_of_mapping(trace, mapping);
		TRY(ingest_push_change(ingest, &change));
	}
	return NULL;
}

/* A snapshot or a later part of a recording knows names whose COMM records it does not hold. */
static struct error *name_thread(struct row_source *source, const struct sample *sample,
				 uint32_t thread)
{
	const char *name = source->trace->threads.items[thread].comm;
	uint64_t *named = map_slot(&source->named_threads, sample->tid);
	TRY_ALLOC(named);
	if (*named == thread || !*name)
		return NULL;
	*named = thread;
	struct task_change change = { CHANGE_NAME,     sample->pid,	    sample->tid,
				      sample->row.cpu, sample->row.time_ns, .name = name };
	return ingest_push_change(source->ingest, &change);
}

/* A row without what means something only in the trace that it is from. */
static struct trace_sample without_ids(struct trace_sample row)
{
	row.thread = row.stack = row.region = row.data_frame = row.waker = row.waker_stack = 0;
	row.flags &= UINT16_MAX | SAMPLE_MEMBER | SAMPLE_WAIT_CONTINUES;
	row.branch_frames = row.branch_flags = span_of(NULL, 0);
	return row;
}

static struct error *sample_of_row(struct row_source *source, const struct trace_sample *row,
				   struct sample *ret)
{
	const struct trace *trace = source->trace;
	const struct trace_thread *thread = &trace->threads.items[row->thread];
	*ret = (struct sample){ .pid = pid_of(trace, thread),
				.tid = thread->tid,
				.row = without_ids(*row),
				.has_ip = row->stack != 0,
				.ip = stored_ip(trace, row) };
	if (row->user_stack.size)
		ret->snapshot = stack_snapshot_of(&trace->events.items[row->event].attr,
						  row->user_regs, row->user_stack);
	if (!ret->snapshot.register_mask)
		ret->end = sample_stack_end(row->flags);
	stored_chain(trace, row, SIZE_MAX, ret->snapshot.register_mask, &source->chain);
	ret->chain = buffer_span(&source->chain);
	stored_branches(trace, row, &source->branches, &ret->branch_counters);
	ret->branches = buffer_span(&source->branches);
	return buffer_check(&source->chain) ?: buffer_check(&source->branches);
}

/* The row of a group's member has no snapshot of its own. Its stack is that of its leader. */
static struct error *push_member(struct row_source *source, const struct trace_sample *row)
{
	struct sample member;
	sample_unpack(buffer_span(&source->leader), &member);
	member.row = without_ids(*row);
	member.branches = member.branch_counters = span_of(NULL, 0);
	return ingest_push_sample(source->ingest, &member);
}

/* A waker may be younger than the wait that it ends. So the two take their turn at that end. */
static struct error *push_woken_wait(struct row_source *source, const struct trace_sample *wait)
{
	struct trace_sample row = { .event = wait->event,
				    .thread = wait->waker,
				    .stack = wait->waker_stack,
				    .flags = PERF_RECORD_MISC_KERNEL,
				    .time_ns = wait->time_ns + (wait->wait_ns ?: wait->period) };
	struct sample sample;
	TRY(sample_of_row(source, &row, &sample));
	sample.stack_use = STACK_USE_WAKER;
	sample.waiter_tid = source->trace->threads.items[wait->thread].tid;
	TRY(name_thread(source, &sample, row.thread));
	TRY(ingest_push_sample_at(source->ingest, &sample, row.time_ns));

	TRY(sample_of_row(source, wait, &sample));
	sample.has_waker_stack = true;
	TRY(name_thread(source, &sample, wait->thread));
	return ingest_push_sample_at(source->ingest, &sample, row.time_ns);
}

static struct error *push_sample(struct row_source *source, const struct trace_sample *row)
{
	const struct trace_event *event = &source->trace->events.items[row->event];
	if (!row->event)
		return NULL;
	if (row->waker)
		return push_woken_wait(source, row);
	if (row->flags & SAMPLE_MEMBER && source->leader.size)
		return push_member(source, row);
	struct sample sample;
	TRY(sample_of_row(source, row, &sample));
	buffer_clear(&source->leader);
	if (event->attr.sample_type & PERF_SAMPLE_READ)
		sample_pack(&sample, &source->leader);
	TRY(buffer_check(&source->leader));
	TRY(name_thread(source, &sample, row->thread));
	TRY(ingest_push_sample(source->ingest, &sample));
	/* Everything else has been pushed, and samples with snapshots are in order of time. */
	if (!sample.snapshot.register_mask || ++source->snapshots % SNAPSHOTS_PER_ADVANCE)
		return NULL;
	return row->time_ns ? ingest_advance(source->ingest, row->time_ns - 1) : NULL;
}

struct error *trace_rows_push_tasks(const struct trace *trace, struct ingest *ingest)
{
	for (uint32_t id = 1, added; id < trace->events.count; id++)
		TRY(ingest_add_event(ingest, &trace->events.items[id], &added));
	/* At equal times, a process's mappings must follow its fork and precede its samples. */
	TRY(push_records(trace, ingest));
	TRY(push_mappings(trace, ingest));
	TRY(push_arguments(trace, ingest));
	return push_states(trace, ingest);
}

struct error *trace_rows_push(const struct trace *trace, struct ingest *ingest, uint64_t *ret)
{
	TRY(trace_rows_push_tasks(trace, ingest));
	AUTO(row_source_deinit) struct row_source source = { .trace = trace, .ingest = ingest };
	AUTO_TRACE_SCAN struct trace_scan scan;
	trace_scan_init(&scan, trace, TRACE_SAMPLES);
	for (struct trace_sample row; trace_scan_next(&scan, &row);)
		TRY(push_sample(&source, &row));
	*ret = source.snapshots;
	return trace_scan_check(&scan);
}
