/* An event whose samples are worked out from a trace's own, and then take their place. */
#pragma once

#include "format/trace/writer.h"
#include "report/input/input.h"

struct derived_event {
	struct input *input;
	uint32_t id;
	/*
	 * By event id, whether its samples tell what the CPUs did; and the first that does, or 0.
	 */
	bool_vector is_source;
	uint32_t source;
	struct buffer samples;
	struct trace_writer *writer;
	/* The module of the frames that derived_event_label() makes, or 0. */
	uint32_t label_module;
};

/*
 * The source is the first event that --event keeps, and its twins on a hybrid CPU. The new event
 * starts as a copy of it, and can be changed through derived_event_row().
 */
MUST_CHECK struct error *derived_event_init(struct derived_event *event, struct input *input,
					    const char *name);
void derived_event_deinit(struct derived_event *event);

static inline struct trace_event *derived_event_row(const struct derived_event *event)
{
	return &event->input->trace->events.items[event->id];
}

/* A frame that stands for no code, such as "[waiting for a CPU]". Borrows the name. */
MUST_CHECK struct error *derived_event_label(struct derived_event *event, const char *name,
					     uint32_t *ret);

/* Sets the sample's event. The trace's own samples can be read until derived_event_finish(). */
MUST_CHECK struct error *derived_event_add(struct derived_event *event,
					   struct trace_sample *sample);
MUST_CHECK struct error *derived_event_finish(struct derived_event *event);
