/* The events of a heap profile. They have no stored samples: see struct trace_allocation. */
#pragma once

#include "format/trace/rows.h"

/* Each notice of something that the recorder could not see begins so. */
#define HEAP_GAP_NOTICE "the heap profile lacks"

/* It is the `config` of the event's attr. */
enum heap_measure {
	HEAP_ALLOCATED_BYTES,
	HEAP_ALLOCATED_COUNT,
	HEAP_LIVE_BYTES,
	HEAP_PEAK_BYTES,
	HEAP_MEASURES,
};

/* `interval` is the mean number of bytes between two samples. */
static inline struct trace_event heap_event(enum heap_measure measure, uint64_t interval)
{
	static const char *const names[HEAP_MEASURES] = { "alloc-bytes", "alloc-count",
							  "live-bytes", "peak-bytes" };
	/* No PMU has this type. */
	struct perf_attr attr = { .type = UINT32_MAX,
				  .size = sizeof(attr),
				  .config = measure,
				  .sample_period = interval,
				  .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID |
						 PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD |
						 PERF_SAMPLE_CALLCHAIN };
	return (struct trace_event){
		.name = names[measure],
		.requested = names[measure],
		.pmu = "heap",
		.flags = EVENT_HEAP,
		.attr = attr,
		.requested_attr = attr,
		.unit = measure == HEAP_ALLOCATED_COUNT ? UNIT_COUNT : UNIT_BYTES,
	};
}

/* HEAP_MEASURES for any other event. */
static inline enum heap_measure heap_measure_of(const struct trace_event *event)
{
	return event->flags & EVENT_HEAP ? MIN(event->attr.config, HEAP_MEASURES) : HEAP_MEASURES;
}
