#include "format/sources/kernel_records.h"

#include <sys/mman.h>

#include "format/sources/wait_reports.h"

/* The kernel's default for perf_event_max_stack. */
#define DEFAULT_CHAIN_LIMIT 127U

static struct trace_sample row_of_record(uint32_t event, const struct kernel_record *record)
{
	const struct kernel_sample *sample = &record->sample;
	return (struct trace_sample){
		.event = event,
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
		.user_regs = sample->user_regs,
		.interrupt_regs = sample->interrupt_regs,
		.user_stack = sample->user_stack,
		.aux = sample->aux,
	};
}

static uint64_t link_register_of(const struct perf_attr *attr, struct span user_regs)
{
	/* The ABI comes first, then a word for each register that was asked for. */
	size_t index =
		1 + __builtin_popcountll(attr->sample_regs_user & (BIT(ARM64_LINK_REGISTER) - 1));
	bool has_it = attr->sample_regs_user & BIT(ARM64_LINK_REGISTER) &&
		      !attr_has_snapshots(attr) && index < user_regs.size / sizeof(uint64_t) &&
		      span_u64_at(user_regs, 0) == PERF_SAMPLE_REGS_ABI_64;
	return has_it ? span_u64_at(user_regs, index) : 0;
}

static struct sample sample_of_record(uint32_t event, const struct perf_attr *attr,
				      const struct kernel_record *record)
{
	const struct kernel_sample *fields = &record->sample;
	struct cursor counts = cursor_of(fields->counts);
	return (struct sample){
		.pid = record->origin.pid,
		.tid = record->origin.tid,
		.row = row_of_record(event, record),
		.has_ip = attr->sample_type & PERF_SAMPLE_IP,
		.ip = fields->ip,
		.chain = fields->callchain,
		.chain_limit = attr->sample_max_stack ?: DEFAULT_CHAIN_LIMIT,
		.snapshot = stack_snapshot_of(attr, fields->user_regs, fields->user_stack),
		.link_register = link_register_of(attr, fields->user_regs),
		.branches = fields->branches,
		.branch_counters = fields->branch_counters,
		.branches_are_calls = attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK,
		.counts = fields->counts.size ? counts_decode(attr->read_format, &counts)
					      : (struct counts){ 0 },
	};
}

/* A guest's mappings mean nothing here, so they are only kept as records. */
static bool is_mapping(const struct kernel_record *record)
{
	return (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) &&
	       (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) < PERF_RECORD_MISC_GUEST_KERNEL;
}

static struct task_change change_of_mapping(const struct kernel_record *record)
{
	const struct kernel_mmap *mmap = &record->mmap;
	bool is_kernels = mmap->pid == KERNEL_PID ||
			  (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	/* The older record has no protection, but says whether it maps data. */
	uint32_t implied = record->misc & PERF_RECORD_MISC_MMAP_DATA ? PROT_READ | PROT_WRITE
								     : PROT_READ | PROT_EXEC;
	return (struct task_change){
		.kind = is_kernels ? CHANGE_KERNEL_MAPPING : CHANGE_MAPPING,
		.pid = mmap->pid,
		.tid = mmap->tid,
		.cpu = record->origin.cpu,
		.time_ns = record->origin.time_ns,
		.mapping = {
			.start = mmap->start,
			.size = mmap->size,
			.offset = mmap->offset,
			.major = mmap->major,
			.minor = mmap->minor,
			.inode = mmap->inode,
			.inode_generation = mmap->inode_generation,
			.build_id = mmap->build_id,
			.protection = record->type == PERF_RECORD_MMAP2 ? mmap->protection : implied,
			.flags = mmap->flags,
			.path = mmap->path,
		},
	};
}

static enum change_kind kind_of_switch(uint16_t misc)
{
	if (!(misc & PERF_RECORD_MISC_SWITCH_OUT))
		return CHANGE_RUN;
	return misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? CHANGE_PREEMPT : CHANGE_BLOCK;
}

/* The task that wrote a record is not always the one that it tells of. */
static void read_body(const struct kernel_record *record, struct task_change *change)
{
	switch (record->type) {
	case PERF_RECORD_COMM:
		change->kind =
			record->misc & PERF_RECORD_MISC_COMM_EXEC ? CHANGE_EXEC : CHANGE_NAME;
		change->pid = record->comm.pid;
		change->tid = record->comm.tid;
		change->name = record->comm.name;
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		change->kind = record->type == PERF_RECORD_FORK ? CHANGE_FORK : CHANGE_EXIT;
		change->pid = record->task.pid;
		change->tid = record->task.tid;
		change->fork.parent_pid = record->task.parent_pid;
		change->fork.parent_tid = record->task.parent_tid;
		/* That is how perf marks the forks that it makes up from /proc. */
		change->fork.existed = record->misc & PERF_RECORD_MISC_FORK_EXEC;
		break;
	case PERF_RECORD_KSYMBOL:
		if (!(record->symbol.flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER))
			change->kind = CHANGE_KERNEL_CODE;
		change->mapping = (struct mapped_range){ .start = record->symbol.start,
							 .size = record->symbol.size,
							 .path = record->symbol.name };
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		change->kind = kind_of_switch(record->misc);
		break;
	default:
		break;
	}
}

static struct task_change change_of_record(uint32_t event, const struct kernel_record *record)
{
	if (is_mapping(record))
		return change_of_mapping(record);
	const struct record_origin *origin = &record->origin;
	struct task_change change = {
		.pid = origin->pid,
		.tid = origin->tid,
		.cpu = origin->cpu,
		.time_ns = origin->time_ns,
		.record = { .type = record->type,
			    .misc = record->misc,
			    .event = event,
			    .pid = origin->pid,
			    .tid = origin->tid,
			    .cpu = origin->cpu,
			    .time_ns = origin->time_ns,
			    .body = record->body },
	};
	read_body(record, &change);
	return change;
}

static struct error *count_lost(struct ingest *ingest, uint32_t event,
				const struct kernel_lost *lost)
{
	const struct event_table *events = ingest_events(ingest);
	event = event_table_find(events, lost->id) ?: event;
	const struct trace_event *loser = event_table_row(events, event);
	enum tally_kind kind =
		loser->flags & EVENT_SIDE_BAND ? TALLY_LOST_SIDE_BAND : TALLY_LOST_RING;
	if (attr_has_only_switches(&loser->attr) || event_has_wait_reports(loser))
		kind = TALLY_LOST_SWITCHES;
	return ingest_tally(ingest, kind, event, lost->count);
}

static struct error *count(struct ingest *ingest, uint32_t event,
			   const struct kernel_record *record)
{
	switch (record->type) {
	case PERF_RECORD_LOST:
		return count_lost(ingest, event, &record->lost);
	case PERF_RECORD_LOST_SAMPLES:
		return ingest_tally(ingest, TALLY_LOST_DRIVER, event, record->lost.count);
	case PERF_RECORD_THROTTLE:
		return ingest_tally(ingest, TALLY_THROTTLES, event, 1);
	case PERF_RECORD_AUX:
		return ingest_tally(ingest, TALLY_COLLISIONS, event,
				    !!(record->aux.flags & PERF_AUX_FLAG_COLLISION));
	default:
		return NULL;
	}
}

static struct error *handle_record(void *ingest, const struct queued_record *queued)
{
	const struct trace_event *event = event_table_row(ingest_events(ingest), queued->event);
	const struct perf_attr *attr = &event->attr;
	struct kernel_record record;
	if (!kernel_record_decode(attr, queued->bytes, &record))
		return ingest_tally(ingest, TALLY_MALFORMED, queued->event, 1);
	bool is_report = record.type == PERF_RECORD_SAMPLE && event_has_wait_reports(event);
	if (is_report && !(attr->sample_type & PERF_SAMPLE_CALLCHAIN))
		return wait_reports_apply(ingest, &record, NULL);
	if (record.type == PERF_RECORD_SAMPLE) {
		struct sample sample = sample_of_record(queued->event, attr, &record);
		return is_report ? wait_reports_apply(ingest, &record, &sample)
				 : ingest_apply_sample(ingest, &sample);
	}
	TRY(count(ingest, queued->event, &record));
	struct task_change change = change_of_record(queued->event, &record);
	return ingest_apply_change(ingest, &change);
}

struct error *kernel_records_push_decoded(struct ingest *ingest, uint32_t event,
					  const struct perf_attr *attr,
					  const struct kernel_record *record)
{
	if (record->type == PERF_RECORD_SAMPLE) {
		struct sample sample = sample_of_record(event, attr, record);
		return ingest_push_sample(ingest, &sample);
	}
	struct task_change change = change_of_record(event, record);
	return ingest_push_change(ingest, &change);
}

struct error *kernel_records_push_stored(struct ingest *ingest, const struct trace_record *row)
{
	struct kernel_record record = { row->type, (uint16_t)row->misc,
					.origin = { row->pid, row->tid, row->cpu,
						    .time_ns = row->time_ns },
					.body = row->body };
	if (!kernel_record_decode_body(&record))
		return ingest_tally(ingest, TALLY_MALFORMED, 0, 1);
	struct task_change change = change_of_record(row->event, &record);
	return ingest_push_change(ingest, &change);
}

/* The event that wrote a record, or 0 if it is a sample that could be any event's. */
static uint32_t event_of_record(const struct event_table *events, struct span bytes)
{
	if (events->all.count < 2)
		return (uint32_t)events->all.count;
	uint64_t kernel_id = kernel_record_id(&event_table_row(events, 1)->attr, bytes);
	uint32_t event = event_table_find(events, kernel_id);
	struct cursor header = cursor_of(bytes);
	return event || (kernel_id && cursor_u32(&header) == PERF_RECORD_SAMPLE) ? event : 1;
}

static struct error *push(struct ingest *ingest, struct span bytes, bool copy,
			  uint64_t *needed_until_ns)
{
	const struct event_table *events = ingest_events(ingest);
	uint32_t event = event_of_record(events, bytes);
	if (!event)
		return ingest_tally(ingest, TALLY_MALFORMED, 0, 1);
	const struct perf_attr *attr = &event_table_row(events, event)->attr;
	struct queued_record queued = { .time_ns = kernel_record_time(attr, bytes),
					.bytes = bytes,
					.handler = handle_record,
					.event = event };
	/* Samples and switches are many, and need no decoding until their turn. */
	if (!queued.time_ns) {
		struct kernel_record record;
		if (!kernel_record_decode(attr, bytes, &record))
			return ingest_tally(ingest, TALLY_MALFORMED, event, 1);
		/* A mapped file may be gone by its turn, so the pipeline must hear of it now. */
		if (is_mapping(&record))
			return kernel_records_push_decoded(ingest, event, attr, &record);
		queued.time_ns = record.origin.time_ns;
	}
	/* The last time of all stands for none, and such a record is not queued. */
	if (needed_until_ns && queued.time_ns != UINT64_MAX)
		*needed_until_ns = MAX(*needed_until_ns, queued.time_ns);
	return ingest_push_record(ingest, queued, copy);
}

struct error *kernel_records_push(struct ingest *ingest, struct span bytes)
{
	return push(ingest, bytes, true, NULL);
}

struct error *kernel_records_push_in_place(struct ingest *ingest, struct span bytes,
					   uint64_t *needed_until_ns)
{
	return push(ingest, bytes, false, needed_until_ns);
}
