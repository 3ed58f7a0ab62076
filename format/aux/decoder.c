#include "format/aux/decoder.h"

static const struct aux_decoder *const decoders[] = { &intel_pt_decoder, &coresight_decoder };

/* The event that wrote the data. Merged recordings can have several, so its PMU's type tells. */
static const struct trace_event *find_tracer(const struct trace *trace, uint64_t pmu_type)
{
	const struct trace_event *first = NULL;
	vector_for_each(event, &trace->events) {
		if (event->flags & EVENT_AUX && event->attr.type == pmu_type)
			return event;
		if (event->flags & EVENT_AUX && !first)
			first = event;
	}
	return first;
}

const struct aux_decoder *aux_decoder_find(const struct trace *trace, uint32_t recording,
					   struct aux_setup *ret)
{
	struct cursor body =
		cursor_of(trace_property_bytes(trace, recording, PROPERTY_AUXTRACE_INFO));
	/* The kind is padded to a word. */
	uint32_t kind = (uint32_t)cursor_u64(&body);
	*ret = (struct aux_setup){ .trace = trace, .recording = recording };
	ret->info = cursor_rest(&body);
	ret->event = find_tracer(trace, span_u64_at(ret->info, 0));
	for (size_t i = 0; ret->event && i < ARRAY_SIZE(decoders); i++) {
		if (decoders[i]->kind == kind)
			return decoders[i];
	}
	return NULL;
}
