#include "format/perfdata/off_cpu.h"

#define FIRST_FALSE_TIME (UINT64_MAX << 32)

bool perfdata_is_off_cpu(const struct perfdata_event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       event->attr.config == PERF_COUNT_SW_BPF_OUTPUT &&
	       strcmp(event->name, "offcpu-time") == 0;
}

struct perf_attr perfdata_off_cpu_attr(const struct perfdata_event *event)
{
	struct perf_attr attr = event->attr;
	attr.sample_type &= ~(uint64_t)PERF_SAMPLE_RAW;
	attr.sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN;
	return attr;
}

bool perfdata_off_cpu_unwrap(struct kernel_record *record, uint64_t end_time_ns)
{
	struct kernel_sample *sample = &record->sample;
	record->body = span_of("", 0);
	record->misc = PERF_RECORD_MISC_USER;
	if (record->origin.time_ns >= FIRST_FALSE_TIME)
		record->origin.time_ns = end_time_ns;
	if (!sample->raw.size)
		return true;

	struct cursor cur = cursor_of(sample->raw);
	/* Some versions of perf swap the two ids. A process is older than its other threads. */
	uint32_t first_id = cursor_u32(&cur), second_id = cursor_u32(&cur);
	record->origin.pid = MIN(first_id, second_id);
	record->origin.tid = MAX(first_id, second_id);
	sample->period = cursor_u64(&cur);
	sample->callchain = cursor_array(&cur, cursor_u64(&cur), sizeof(uint64_t));
	sample->ip = span_u64_at(sample->callchain, 1);
	sample->cgroup = cursor_u64(&cur);
	return !cur.failed;
}
