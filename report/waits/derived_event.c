#include "report/waits/derived_event.h"

#define LABEL_MODULE "[wall clock]"

static bool may_be_source(const struct input *input, uint32_t id)
{
	const struct trace_event *event = &input->trace->events.items[id];
	const bool_vector *kept = &input->filter.events;
	/* An event that states its unit, such as allocated bytes, is not one of the kernel's. */
	return !(event->flags & (EVENT_SIDE_BAND | EVENT_OFF_CPU | EVENT_AUX)) &&
	       (kept->count ? kept->items[id] : event->unit == UNIT_UNSTATED);
}

struct error *derived_event_init(struct derived_event *event, struct input *input, const char *name)
{
	struct trace *trace = input->trace;
	*event = (struct derived_event){ .input = input, .id = trace->events.count };
	TRY_ALLOC(vector_resize(&event->is_source, trace->events.count));
	for (uint32_t id = 1; id < trace->events.count; id++) {
		if (!may_be_source(input, id))
			continue;
		event->source = event->source ?: id;
		const struct trace_event *first = &trace->events.items[event->source],
					 *own = &trace->events.items[id];
		event->is_source.items[id] =
			own == first || (strcmp(own->requested, first->requested) == 0 &&
					 strcmp(own->pmu, first->pmu) != 0);
	}
	struct trace_event row = trace->events.items[event->source];
	row.requested = event->source ? row.name : name;
	row.name = name;
	row.leader = 0;
	row.flags |= EVENT_DERIVED;
	TRY_ALLOC(vector_add(&trace->totals) && vector_push(&trace->events, row));
	return trace_writer_create_in_memory(&event->samples, &event->writer);
}

void derived_event_deinit(struct derived_event *event)
{
	vector_deinit(&event->is_source);
	trace_writer_destroy(event->writer);
	buffer_deinit(&event->samples);
}

struct error *derived_event_label(struct derived_event *event, const char *name, uint32_t *ret)
{
	struct trace *trace = event->input->trace;
	if (!event->label_module) {
		/* As a part of the kernel, it is never taken for a stack's origin. */
		struct trace_module module = { .kind = MODULE_KERNEL_EXTENSION,
					       .path = LABEL_MODULE,
					       .name = LABEL_MODULE };
		event->label_module = trace->modules.count;
		TRY_ALLOC(vector_push(&trace->modules, module));
	}
	/* With the last module and the highest offset, the symbols stay in order. */
	*ret = trace->frames.count;
	struct trace_frame frame = { .module = event->label_module, .offset = *ret };
	struct trace_symbol symbol = {
		.module = frame.module, .offset = frame.offset, .size = 1, .name = name
	};
	TRY_ALLOC(vector_push(&trace->frames, frame) && vector_push(&trace->symbols, symbol));
	return NULL;
}

struct error *derived_event_add(struct derived_event *event, struct trace_sample *sample)
{
	sample->event = event->id;
	return trace_writer_add(event->writer, TRACE_SAMPLES, sample, NULL);
}

struct error *derived_event_finish(struct derived_event *event)
{
	struct input *input = event->input;
	TRY(trace_writer_finish(event->writer));
	TRY(trace_replace_samples(input->trace, buffer_span(&event->samples)));
	/* The other events have no samples left, which is no cause for a table or a warning. */
	for (uint32_t id = 1; id < event->id; id++)
		input->trace->events.items[id].flags |= EVENT_SIDE_BAND;
	filter_ignore(&input->filter, FILTER_EVENT);
	return filter_update(&input->filter, input->symbolizer);
}
