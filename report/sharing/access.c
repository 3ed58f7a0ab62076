#include "report/sharing/access.h"

#include <sys/mman.h>

#include "report/aggregate/data_source.h"

/* How many forks without an exec are followed back in search of a mapping. */
#define MOST_ANCESTORS 64

bool event_has_data_addresses(const struct trace_event *event)
{
	/* A page fault or a breakpoint has an address too, but says nothing of caches. */
	const struct perf_attr *attr = &event->attr;
	return attr->sample_type & PERF_SAMPLE_ADDR && !(event->flags & EVENT_OFF_CPU) &&
	       attr->type != PERF_TYPE_BREAKPOINT && attr->type != PERF_TYPE_TRACEPOINT &&
	       (attr->type != PERF_TYPE_SOFTWARE || event_is_cpu_time(event));
}

struct error *access_scan_init(struct access_scan *scan, const struct input *input)
{
	const struct trace *trace = input->trace;
	*scan = (struct access_scan){ .input = input };
	trace_scan_init(&scan->samples, trace, TRACE_SAMPLES);
	scan->samples.wanted = BIT(COLUMN_EVENT) | BIT(COLUMN_CPU) | BIT(COLUMN_THREAD) |
			       BIT(COLUMN_STACK) | BIT(COLUMN_FLAGS) | BIT(COLUMN_TIME) |
			       BIT(COLUMN_PERIOD) | BIT(COLUMN_DATA_ADDR) | BIT(COLUMN_DATA_FRAME) |
			       BIT(COLUMN_DATA_SOURCE) | BIT(COLUMN_PHYSICAL_ADDR);
	AUTO_INTERN_TABLE struct intern_table names = { 0 };
	TRY_ALLOC(vector_resize(&scan->hosts, trace->recordings.count));
	for (uint32_t i = 0; i < scan->hosts.count; i++)
		TRY_ALLOC(intern(&names, trace_property_bytes(trace, i, PROPERTY_HOST),
				 &scan->hosts.items[i]));
	TRY_ALLOC(vector_resize(&scan->last_shared, trace->processes.count) &&
		  vector_resize(&scan->shared_before, trace->mappings.count));
	for (uint32_t i = 0; i < trace->mappings.count; i++) {
		const struct trace_mapping *mapping = &trace->mappings.items[i];
		if (!(mapping->flags & MAP_SHARED) || !mapping->inode)
			continue;
		scan->shared_before.items[i] = scan->last_shared.items[mapping->process];
		scan->last_shared.items[mapping->process] = i + 1;
	}
	return NULL;
}

void access_scan_deinit(struct access_scan *scan)
{
	trace_scan_deinit(&scan->samples);
	vector_deinit(&scan->hosts);
	vector_deinit(&scan->last_shared);
	vector_deinit(&scan->shared_before);
}

static const struct trace_mapping *find_shared_mapping(const struct access_scan *scan,
						       const struct trace_sample *sample)
{
	const struct trace *trace = scan->input->trace;
	uint32_t process = trace->threads.items[sample->thread].process;
	uint32_t module = trace->frames.items[sample->data_frame].module;
	for (int step = 0; process && step < MOST_ANCESTORS; step++) {
		for (uint32_t number = scan->last_shared.items[process]; number;
		     number = scan->shared_before.items[number - 1]) {
			const struct trace_mapping *mapping = &trace->mappings.items[number - 1];
			if (mapping->module == module && mapping->time_ns <= sample->time_ns &&
			    sample->data_addr - mapping->start < mapping->size)
				return mapping;
		}
		process = trace->processes.items[process].parent;
	}
	return NULL;
}

static uint64_t line_of(const struct access_scan *scan, const struct trace_sample *sample,
			uint32_t host)
{
	enum {
		PHYSICAL = 1,
		KERNEL,
		MAPPED,
		PRIVATE
	};
	uint64_t space, address = sample->data_addr;
	const struct trace_mapping *mapping;
	if (sample->physical_addr) {
		space = PHYSICAL;
		address = sample->physical_addr;
	} else if ((int64_t)address < 0) {
		space = KERNEL;
	} else if ((mapping = find_shared_mapping(scan, sample))) {
		space = hash_word(hash_word(mapping->device + MAPPED) + mapping->inode);
		address += mapping->offset - mapping->start;
	} else {
		space = map_pair(thread_pid(scan->input->trace, sample->thread), PRIVATE);
	}
	return hash_word(hash_word(space) + host) + address / CACHE_LINE_SIZE ?: 1;
}

bool access_scan_next(struct access_scan *scan, struct access *ret)
{
	const struct trace *trace = scan->input->trace;
	struct trace_sample *sample = &ret->sample;
	do {
		if (!input_next_sample(scan->input, &scan->samples, sample))
			return false;
	} while (sample->flags & SAMPLE_MEMBER ||
		 !event_has_data_addresses(&trace->events.items[sample->event]));
	uint32_t host = scan->hosts.items[scan->samples.recording];
	ret->line = sample->data_addr ? line_of(scan, sample, host) : 0;
	ret->offset = sample->data_addr % CACHE_LINE_SIZE;
	ret->thread = map_pair(host, trace->threads.items[sample->thread].tid);
	ret->writes = data_source_writes(sample->data_source);
	ret->has_source = data_source_has_level(sample->data_source);
	enum snoop_result snoop = data_source_snoop_result(sample->data_source);
	ret->has_snoop_result = snoop != SNOOP_UNKNOWN;
	ret->was_modified = snoop == SNOOP_MODIFIED;
	ret->is_transfer = snoop >= SNOOP_PEER;
	ret->has_source |= ret->has_snoop_result;
	return true;
}
