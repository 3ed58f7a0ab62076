#include "report/aggregate/live_bytes.h"

#include "report/input/heap_replay.h"

static void raise_to(u64_vector *most, uint32_t first, uint32_t last, uint64_t bytes)
{
	for (size_t slice = first; slice <= last; slice++)
		most->items[slice] = MAX(most->items[slice], bytes);
}

static struct error *add_recording(const struct input *input, uint32_t recording,
				   const struct time_slices *slices, u64_vector *most)
{
	AUTO_HEAP_REPLAY struct heap_replay replay;
	heap_replay_init(&replay, input->trace, recording, &input->filter);
	uint32_t since = 0;
	uint64_t bytes = 0;
	for (struct heap_step step; heap_replay_next(&replay, &step); bytes = replay.live_bytes) {
		uint32_t slice = time_slices_find(slices, step.time_ns);
		raise_to(most, since, slice, bytes);
		since = slice;
	}
	raise_to(most, since, time_slices_find(slices, replay.until_ns), bytes);
	return heap_replay_check(&replay);
}

/* The files of one run follow each other, so the slice that two of them share counts once. */
struct error *live_bytes_by_slice(const struct input *input, const struct time_slices *slices,
				  u64_vector *ret)
{
	const struct trace *trace = input->trace;
	AUTO_VECTOR u64_vector run = { 0 };
	ret->count = 0;
	for (uint32_t recording = 0; recording < trace->recordings.count; recording++) {
		if (recording_has_allocations(trace, recording)) {
			TRY_ALLOC(vector_resize(ret, slices->count) &&
				  vector_resize(&run, slices->count));
			TRY(add_recording(input, recording, slices, &run));
		}
		struct span series = trace_property_bytes(trace, recording, PROPERTY_HEAP_SERIES);
		if (series.size && recording + 1 < trace->recordings.count &&
		    span_equal(series,
			       trace_property_bytes(trace, recording + 1, PROPERTY_HEAP_SERIES)))
			continue;
		for (size_t slice = 0; slice < run.count; slice++)
			ret->items[slice] += run.items[slice];
		run.count = 0;
	}
	return NULL;
}
