#include "format/ingest/state.h"

static bool is_mapping(const struct kernel_record *record)
{
	return record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2;
}

static bool is_of_guest(const struct kernel_record *record)
{
	return (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) >= PERF_RECORD_MISC_GUEST_KERNEL;
}

bool side_band_is_user_mapping(const struct kernel_record *record)
{
	return is_mapping(record) && !is_of_guest(record) && record->mmap.pid != KERNEL_PID &&
	       (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_KERNEL;
}

bool side_band_is_of_stranger(const struct kernel_record *record)
{
	if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT)
		return record->task.pid == 0;
	if (record->type == PERF_RECORD_COMM)
		return record->comm.pid == 0;
	return side_band_is_user_mapping(record) && record->mmap.pid == 0;
}

static struct error *count_lost(struct ingest *ingest, const struct kernel_lost *lost,
				uint32_t event)
{
	event = map_get(&ingest->events_by_kernel_id, lost->id) ?: event;
	const struct trace_event *loser = &ingest->events.items[event];
	/* Lost switches cost waits, and no names. */
	bool side_band =
		loser->flags & EVENT_SIDE_BAND && (loser->attr.mmap || !loser->attr.context_switch);
	return ingest_tally(ingest, side_band ? TALLY_LOST_SIDE_BAND : TALLY_LOST_RING, event,
			    lost->count);
}

static struct error *follow(struct ingest *ingest, const struct kernel_record *record,
			    uint32_t event)
{
	switch (record->type) {
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		ingest->progress.exits += record->type == PERF_RECORD_EXIT;
		return task_table_apply(&ingest->tasks, record);
	case PERF_RECORD_KSYMBOL:
		return kernel_space_apply(&ingest->kernel, record);
	case PERF_RECORD_LOST:
		return count_lost(ingest, &record->lost, event);
	case PERF_RECORD_LOST_SAMPLES:
		return ingest_tally(ingest, TALLY_LOST_DRIVER, event, record->lost.count);
	case PERF_RECORD_THROTTLE:
		return ingest_tally(ingest, TALLY_THROTTLES, event, 1);
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return off_cpu_switch(ingest, record);
	case RECORD_REGION_BEGIN:
	case RECORD_REGION_END:
		return regions_apply(ingest, record);
	default:
		return NULL;
	}
}

struct error *side_band_apply(struct ingest *ingest, const struct kernel_record *record,
			      uint32_t event, struct module *module)
{
	if (side_band_is_user_mapping(record))
		return task_table_map(&ingest->tasks, record, module)
			       ?: jit_note_mapping(&ingest->tasks, record);
	if (is_mapping(record) && !is_of_guest(record))
		return kernel_space_apply(&ingest->kernel, record);
	TRY(follow(ingest, record, event));
	struct trace_record row = {
		.type = record->type,
		.misc = record->misc,
		.event = event,
		.pid = record->origin.pid,
		.tid = record->origin.tid,
		.cpu = record->origin.cpu,
		.time_ns = record->origin.time_ns,
		.body = record->body,
	};
	return trace_writer_add(ingest->dictionary.writer, TRACE_RECORDS, &row, NULL);
}
