#include "report/warnings/heap_warnings.h"

#include "format/trace/heap_events.h"
#include "report/input/heap_replay.h"
#include "report/input/heap_samples.h"

#define ENOUGH_SAMPLES 100

static bool has_allocations(const struct trace *trace)
{
	for (uint32_t recording = 0; recording < trace->recordings.count; recording++) {
		if (recording_has_allocations(trace, recording))
			return true;
	}
	return false;
}

struct error *warn_of_heap_samples(struct warnings *warnings, const struct trace *trace,
				   const struct trace_event *event, const struct event_sum *sum)
{
	bool is_exact = event->attr.sample_period == 1;
	if (!sum->all_samples && !has_allocations(trace))
		return warnings_add(warnings, "no-allocations", "%s",
				    is_exact ? "no allocation was seen"
					     : "no allocation was sampled\nfor a program that "
					       "allocates little, record with --heap=1");
	/* Few live blocks are no fault of the recording, and large blocks are measured exactly. */
	double margin = heap_margin(sum->variance);
	if (heap_measure_of(event) != HEAP_ALLOCATED_BYTES || sum->samples >= ENOUGH_SAMPLES ||
	    margin * margin * ENOUGH_SAMPLES <= HEAP_MARGIN_SIGMAS * HEAP_MARGIN_SIGMAS *
							(double)sum->period * (double)sum->period)
		return NULL;
	return warnings_add(warnings, "few-samples",
			    "too few samples: with %s of the heap, its total can be off by %.0f%%\n"
			    "record with a smaller interval, such as --heap=4K, or --heap=1 for "
			    "every call",
			    text_of_count(sum->samples).text, 100 * margin / (double)sum->period);
}
