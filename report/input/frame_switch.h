/*
 * For a view that offers every choice of --frames at once. It keeps the trace's stacks as each
 * choice would rewrite them, and puts one set or another in their place. Their ids stay the same,
 * so sums need not be added up again. Stacks that the trace gains later are left alone.
 */
#pragma once

#include "report/input/frame_choice.h"

#define FRAME_KIND_COUNT (FRAMES_MANAGED + 1)

/* A zeroed switch offers FRAMES_ALL alone. */
struct frame_switch {
	struct trace *trace;
	VECTOR(struct trace_stack) stacks[FRAME_KIND_COUNT];
};

/* The trace must have been loaded with all its frames. Without managed ones there is no choice. */
MUST_CHECK struct error *frame_switch_init(struct frame_switch *frames, struct trace *trace);
void frame_switch_deinit(struct frame_switch *frames);

/* How many of enum frame_kinds can be selected. */
static inline size_t frame_switch_count(const struct frame_switch *frames)
{
	return frames->trace ? FRAME_KIND_COUNT : 1;
}

void frame_switch_select(const struct frame_switch *frames, enum frame_kinds kept);
