#include "report/script/script_records.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "format/kernel/record.h"

struct error *record_lister_init(struct record_lister *lister, struct script *script,
				 const struct script_printer *printer, struct record_choice choice)
{
	const struct trace *trace = script->input->trace;
	if (choice.all)
		choice = (struct record_choice){ true, true, true, true, true };
	*lister = (struct record_lister){ .script = script, .printer = printer, .choice = choice };
	trace_scan_init(&lister->scan, trace, TRACE_RECORDS);
	if (choice.switches || choice.tasks || choice.losses)
		lister->has_next = trace_scan_next(&lister->scan, &lister->next);
	lister->next_mapping = choice.mappings ? 0 : trace->mappings.count;
	if (!lister->has_next && !choice.mappings)
		return NULL;
	for (uint32_t id = trace->threads.count - 1; id; id--) {
		const struct trace_thread *thread = &trace->threads.items[id];
		uint32_t recording = trace->processes.items[thread->process].recording;
		TRY_ALLOC(map_put(&lister->threads, map_pair(recording, thread->tid), id));
	}
	return NULL;
}

void record_lister_deinit(struct record_lister *lister)
{
	trace_scan_deinit(&lister->scan);
	map_deinit(&lister->threads);
	buffer_deinit(&lister->details);
}

/* Records belong to no event or region, so only the other filters apply to them. */
static void print(struct record_lister *lister, const struct trace_record *record, const char *type)
{
	struct script *script = lister->script;
	struct filter filter = script->input->filter;
	filter.events.count = filter.regions.count = 0;
	struct trace_sample context = {
		.thread = map_get(&lister->threads, map_pair(record->recording, record->tid)),
		.cpu = record->cpu,
		.time_ns = record->time_ns,
	};
	struct script_origin origin = { thread_comm(script->input->trace, context.thread),
					record->pid, record->tid, record->cpu, record->time_ns };
	script->recording = record->recording;
	script->has_stack = false;
	script->fields = field_choice_apply(&script->choice, script->input->trace, record->event);
	if (filter_keeps_context(&filter, &context))
		lister->printer->record(script, &origin, type, buffer_text(&lister->details));
}

static const char *describe_switch(const struct trace_record *record, struct buffer *out)
{
	bool leaving = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
	buffer_printf(out, "%s%s", leaving ? "OUT" : "IN",
		      record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? " preempt" : "");
	if (record->type == PERF_RECORD_SWITCH)
		return "SWITCH";
	uint64_t other = span_u64_at(record->body, 0);
	buffer_printf(out, " %s pid/tid: %d/%d", leaving ? "next" : "prev", (int)other,
		      (int)(other >> 32));
	return "SWITCH_CPU_WIDE";
}

static const char *describe_task(const struct trace_record *record, struct buffer *out)
{
	struct cursor cur = cursor_of(record->body);
	int first = (int)cursor_u32(&cur), second = (int)cursor_u32(&cur);
	if (record->type == PERF_RECORD_COMM) {
		buffer_printf(out, "%s%s:%d/%d",
			      record->misc & PERF_RECORD_MISC_COMM_EXEC ? "exec: " : "",
			      cursor_string(&cur), first, second);
		return "COMM";
	}
	int tid = (int)cursor_u32(&cur), parent_tid = (int)cursor_u32(&cur);
	buffer_printf(out, "(%d:%d):(%d:%d)", first, tid, second, parent_tid);
	return record->type == PERF_RECORD_FORK ? "FORK" : "EXIT";
}

static const char *describe_other(const struct trace_record *record, struct buffer *out)
{
	if (record->type == PERF_RECORD_AUX) {
		buffer_printf(out, "offset: 0x%" PRIx64 " size: 0x%" PRIx64 " flags: 0x%" PRIx64,
			      span_u64_at(record->body, 0), span_u64_at(record->body, 1),
			      span_u64_at(record->body, 2));
		return "AUX";
	}
	if (record->type == RECORD_TRIGGER)
		return "TRIGGER";
	if (record->type == RECORD_REGION_BEGIN || record->type == RECORD_REGION_END) {
		buffer_put_span(out, record->body);
		return record->type == RECORD_REGION_BEGIN ? "REGION_BEGIN" : "REGION_END";
	}
	buffer_printf(out, "type %" PRIu32 ": ", record->type);
	script_put_hex(record->body, out);
	return "OTHER";
}

/* Returns the record's type, or NULL if it was not asked for. */
static const char *describe(const struct record_choice *choice, const struct trace_record *record,
			    struct buffer *out)
{
	switch (record->type) {
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return choice->switches ? describe_switch(record, out) : NULL;
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return choice->tasks ? describe_task(record, out) : NULL;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		buffer_printf(out, "lost %" PRIu64,
			      span_u64_at(record->body, record->type == PERF_RECORD_LOST));
		return choice->losses ? "LOST" : NULL;
	case PERF_RECORD_THROTTLE:
		return choice->losses ? "THROTTLE" : NULL;
	case PERF_RECORD_UNTHROTTLE:
		return choice->losses ? "UNTHROTTLE" : NULL;
	default:
		return choice->all ? describe_other(record, out) : NULL;
	}
}

/* Where the next mapping stands among the records. False if none is left. */
static bool peek_mapping(const struct record_lister *lister, struct trace_record *ret)
{
	const struct trace *trace = lister->script->input->trace;
	if (lister->next_mapping == trace->mappings.count)
		return false;
	const struct trace_mapping *mapping = &trace->mappings.items[lister->next_mapping];
	const struct trace_process *process = &trace->processes.items[mapping->process];
	uint32_t pid = mapping->process ? process->pid : TRACE_NONE;
	*ret = (struct trace_record){
		.pid = pid,
		.tid = pid,
		.cpu = TRACE_NONE,
		.time_ns = mapping->time_ns,
		.recording = mapping->process ? process->recording
					      : trace->modules.items[mapping->module].recording
	};
	return true;
}

static void print_mapping(struct record_lister *lister, const struct trace_record *record)
{
	const struct trace *trace = lister->script->input->trace;
	const struct trace_mapping *mapping = &trace->mappings.items[lister->next_mapping++];
	buffer_printf(&lister->details, "[0x%" PRIx64 "(0x%" PRIx64 ") @ 0x%" PRIx64 "]: %c%c%c %s",
		      mapping->start, mapping->size, mapping->offset,
		      mapping->protection & PROT_READ ? 'r' : '-',
		      mapping->protection & PROT_WRITE ? 'w' : '-',
		      mapping->protection & PROT_EXEC ? 'x' : '-',
		      trace->modules.items[mapping->module].path);
	print(lister, record, "MMAP2");
}

static bool comes_by(const struct trace_record *record, uint32_t recording, uint64_t time_ns)
{
	return (COMPARE(record->recording, recording) ?: COMPARE(record->time_ns, time_ns)) <= 0;
}

struct error *record_lister_advance(struct record_lister *lister, uint32_t recording,
				    const struct trace_sample *sample)
{
	const struct trace_record *next = &lister->next;
	for (;; buffer_clear(&lister->details)) {
		struct trace_record mapping;
		bool mapping_is_next =
			peek_mapping(lister, &mapping) &&
			!(lister->has_next && comes_by(next, mapping.recording, mapping.time_ns));
		if (!mapping_is_next && !lister->has_next)
			return buffer_check(&lister->details) ?: trace_scan_check(&lister->scan);
		if (sample &&
		    !comes_by(mapping_is_next ? &mapping : next, recording, sample->time_ns))
			break;
		if (mapping_is_next) {
			print_mapping(lister, &mapping);
			continue;
		}
		const char *type = describe(&lister->choice, next, &lister->details);
		if (type)
			print(lister, next, type);
		lister->has_next = trace_scan_next(&lister->scan, &lister->next);
	}
	uint32_t tid = lister->script->input->trace->threads.items[sample->thread].tid;
	TRY_ALLOC(map_put(&lister->threads, map_pair(recording, tid), sample->thread));
	return buffer_check(&lister->details);
}
