#include "report/metrics/mixing.h"

struct error *mixing_measure(const struct input *input, const u32_vector *events,
			     function_stays *ret)
{
	const struct trace *trace = input->trace;
	AUTO_VECTOR u32_vector is_wanted = { 0 };
	TRY_ALLOC(vector_resize(ret, input->symbolizer->functions.count + 1) &&
		  vector_resize(&is_wanted, trace->events.count));
	vector_for_each(event, events)
		is_wanted.items[*event] = true;
	/* By event and thread, one more than the function of the last sample. */
	AUTO_MAP struct map latest = { 0 };
	AUTO_TRACE_SCAN struct trace_scan scan;
	trace_scan_init(&scan, trace, TRACE_SAMPLES);
	scan.wanted = BIT(COLUMN_EVENT) | BIT(COLUMN_THREAD) | BIT(COLUMN_STACK);
	for (struct trace_sample sample; trace_scan_next(&scan, &sample);) {
		if (!is_wanted.items[sample.event])
			continue;
		uint32_t function =
			input->symbolizer->frames.items[trace->stacks.items[sample.stack].frame]
				.function;
		uint64_t *previous = map_slot(&latest, map_pair(sample.event, sample.thread));
		TRY_ALLOC(previous);
		ret->items[function].samples++;
		ret->items[function].repeats += *previous == function + 1;
		*previous = function + 1;
	}
	return trace_scan_check(&scan);
}
