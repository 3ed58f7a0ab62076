#include "format/perfdata/replay.h"

#include <sys/mman.h>

#include "format/perfdata/layout.h"
#include "format/sources/stored.h"

#define MAX_CPUS 8192

/* A tracer is marked as side band once samples have been decoded from its data. */
static bool is_decoded_tracer(const struct trace_event *event)
{
	return event->flags & EVENT_AUX && event->flags & EVENT_SIDE_BAND;
}

struct span replay_aux_info(const struct trace *trace)
{
	vector_for_each(event, &trace->events) {
		if (is_decoded_tracer(event))
			return span_of("", 0);
	}
	return trace_property_bytes(trace, 0, PROPERTY_AUXTRACE_INFO);
}

/* Changes an attr to describe the records that are replayed instead of those that were taken. */
static void adapt_attr(struct perf_attr *attr, const struct trace_event *event, bool has_times)
{
	uint64_t type = attr->sample_type;
	type |= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD;
	type |= has_times ? PERF_SAMPLE_TIME : 0;
	bool unwound = type & PERF_SAMPLE_STACK_USER;
	bool from_branches = type & PERF_SAMPLE_BRANCH_STACK &&
			     attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
	if (unwound || from_branches || event->flags & EVENT_OFF_CPU)
		type |= PERF_SAMPLE_CALLCHAIN;
	if (from_branches) {
		type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
		attr->branch_sample_type = 0;
	}
	if (unwound) {
		type &= ~(uint64_t)(PERF_SAMPLE_STACK_USER | PERF_SAMPLE_REGS_USER);
		attr->sample_regs_user = attr->sample_stack_user = 0;
	}
	if (is_decoded_tracer(event))
		attr->type = PERF_TYPE_SOFTWARE;
	/* pmrec's own events for wake-ups have left no samples, which is what a dummy is for. */
	if (event->flags & EVENT_SIDE_BAND && attr->type == PERF_TYPE_SOFTWARE)
		attr->config = PERF_COUNT_SW_DUMMY;
	if (event->flags & EVENT_OFF_CPU) {
		type &= ~(uint64_t)PERF_SAMPLE_RAW;
		attr->type = PERF_TYPE_SOFTWARE;
		attr->config = PERF_COUNT_SW_CONTEXT_SWITCHES;
	}
	if (event->flags & EVENT_HEAP) {
		attr->type = PERF_TYPE_SOFTWARE;
		attr->config = PERF_COUNT_SW_BPF_OUTPUT;
	}
	attr->exclude_callchain_user = false;
	/* A reader takes a chain of just that length to be cut. */
	if (unwound)
		attr->sample_max_stack = UINT16_MAX;
	/* These only tell the kernel what to do, and older versions of perf refuse them. */
	attr->branch_sample_type &= ~ABI_SAMPLE_BRANCH_COUNTERS;
	attr->aux_start_paused = attr->aux_pause = attr->aux_resume = false;
	attr->sample_type = type;
	attr->sample_id_all = true;
	attr->defer_callchain = attr->defer_output = attr->write_backward = false;
	/* Counts are replayed as one running total for each event, whatever the thread. */
	attr->read_format = PERF_FORMAT_ID;
	if (type & PERF_SAMPLE_READ) {
		attr->read_format |= PERF_FORMAT_GROUP;
		attr->inherit = false;
	}
}

static struct error *count_cpus(struct replay *replay, enum trace_table table)
{
	AUTO_TRACE_SCAN struct trace_scan scan;
	trace_scan_init(&scan, replay->trace, table);
	if (table == TRACE_SAMPLES)
		scan.wanted = BIT(COLUMN_CPU);
	union {
		struct trace_sample sample;
		struct trace_record record;
	} row;
	while (trace_scan_next(&scan, &row)) {
		uint32_t cpu = table == TRACE_SAMPLES ? row.sample.cpu : row.record.cpu;
		if (cpu < MAX_CPUS)
			replay->cpu_count = MAX(replay->cpu_count, cpu + 1);
	}
	return trace_scan_check(&scan);
}

struct error *replay_init(struct replay *replay, const struct trace *trace,
			  const struct replay_options *options)
{
	*replay = (struct replay){ .trace = trace, .options = *options };
	if (trace->events.count < 2)
		return error_new("the trace has no event");
	uint64_t all_types = 0;
	vector_for_each(event, &trace->events)
		all_types |= event->attr.sample_type;
	vector_for_each(event, &trace->events) {
		TRY_ALLOC(vector_push(&replay->attrs, event->attr));
		adapt_attr(vector_last(&replay->attrs), event, all_types & PERF_SAMPLE_TIME);
	}
	TRY(count_cpus(replay, TRACE_SAMPLES));
	TRY(count_cpus(replay, TRACE_RECORDS));
	replay->ids_per_event = 1 + (all_types & PERF_SAMPLE_AUX ? replay->cpu_count : 0);
	return NULL;
}

void replay_deinit(struct replay *replay)
{
	vector_deinit(&replay->attrs);
	buffer_deinit(&replay->encoded);
}

struct error *replay_emit(struct replay *replay, uint32_t event, struct kernel_record *record)
{
	event = event ? event : 1;
	record->origin.id = replay_id(replay, event, record->origin.cpu);
	/* perf indexes arrays with the CPU, so an unknown one must not be -1. */
	if (record->origin.cpu == TRACE_NONE)
		record->origin.cpu = 0;
	buffer_clear(&replay->encoded);
	const struct perf_attr *attr = &replay->attrs.items[event];
	while (!kernel_record_encode(attr, record, &replay->encoded)) {
		/* The replay's added fields can push a full record over the limit. */
		struct span *part = &record->sample.callchain;
		if (record->type != PERF_RECORD_SAMPLE || !part->size)
			return error_new("a record is too long for the kernel's format");
		part->size -= MIN(part->size, MAX(part->size / 1024, 1) * sizeof(uint64_t));
	}
	TRY(buffer_check(&replay->encoded));
	return replay->sink(replay->sink_context, buffer_span(&replay->encoded));
}

/* Losses are replayed from the tallies, by whoever needs them. Call chains are whole already. */
static bool is_replayed(uint32_t type)
{
	return type && type < PERFDATA_FIRST_TOOL_RECORD && type != PERF_RECORD_SAMPLE &&
	       type != PERF_RECORD_LOST && type != PERF_RECORD_LOST_SAMPLES &&
	       type != PERF_RECORD_READ && type != ABI_RECORD_CALLCHAIN_DEFERRED;
}

static struct error *replay_records(struct replay *replay)
{
	AUTO_TRACE_SCAN struct trace_scan scan;
	trace_scan_init(&scan, replay->trace, TRACE_RECORDS);
	struct trace_record row;
	while (trace_scan_next(&scan, &row)) {
		struct kernel_record record = {
			.type = row.type,
			.misc = row.misc,
			.origin = { .pid = row.pid,
				    .tid = row.tid,
				    .cpu = row.cpu,
				    .time_ns = row.time_ns },
			.body = row.body,
		};
		bool may_be_empty = row.type == PERF_RECORD_SWITCH;
		if (is_replayed(row.type) && (row.body.size || may_be_empty))
			TRY(replay_emit(replay, row.event, &record));
	}
	return trace_scan_check(&scan);
}

static struct kernel_record mapping_record(const struct trace *trace,
					   const struct trace_mapping *mapping)
{
	const struct trace_module *module = &trace->modules.items[mapping->module];
	uint32_t pid = mapping->process ? trace->processes.items[mapping->process].pid : KERNEL_PID;
	struct kernel_record record = {
		.type = mapping->process ? PERF_RECORD_MMAP2 : PERF_RECORD_MMAP,
		.misc = mapping->process ? PERF_RECORD_MISC_USER : PERF_RECORD_MISC_KERNEL,
		.origin = { .pid = pid,
			    .tid = pid,
			    .cpu = TRACE_NONE,
			    .time_ns = mapping->time_ns },
		.mmap = { .pid = pid,
			  .tid = mapping->process ? pid : 0,
			  .start = mapping->start,
			  .size = mapping->size,
			  .offset = mapping->offset,
			  .major = mapping->device >> 32,
			  .minor = mapping->device,
			  .inode = mapping->inode,
			  .inode_generation = mapping->inode_generation,
			  .protection = mapping->protection ?: PROT_READ | PROT_EXEC,
			  .flags = mapping->flags,
			  .path = module->path },
	};
	if (!(record.mmap.protection & PROT_EXEC))
		record.misc |= PERF_RECORD_MISC_MMAP_DATA;
	bool is_binary = module->kind == MODULE_FILE || module->kind == MODULE_VDSO;
	if (mapping->process && is_binary && perfdata_holds(&module->identity)) {
		record.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		record.mmap.build_id = module->identity;
	}
	return record;
}

static struct error *replay_mappings(struct replay *replay)
{
	AUTO_VECTOR mapping_vector mappings = { 0 };
	TRY(stored_mappings(replay->trace, &mappings));
	vector_for_each(mapping, &mappings) {
		struct kernel_record record = mapping_record(replay->trace, mapping);
		TRY(replay_emit(replay, 0, &record));
	}
	return NULL;
}

struct error *replay_run(struct replay *replay, replay_sink *sink, void *context)
{
	replay->sink = sink;
	replay->sink_context = context;
	TRY(replay_records(replay));
	TRY(replay_mappings(replay));
	return replay_samples(replay);
}
