/*
 * --frames: takes one kind of frame out of every stack of a loaded trace. The stacks keep their ids
 * and are rewritten in place, so that no view needs to know.
 */
#pragma once

#include "format/trace/trace.h"

enum frame_kinds {
	FRAMES_ALL,
	FRAMES_NATIVE,
	FRAMES_MANAGED
};

/* The one frame of a stack that --frames managed has left nothing of. */
#define NO_MANAGED_FRAMES_NAME "[no managed frames]"

/* It starts zeroed. */
struct frame_choice {
	/*
	 * By the id of each stack that has been rewritten: the first that is equal, or 0 if empty.
	 */
	u32_vector firsts;
	/* The same by caller and frame. */
	struct map firsts_by_contents;
	uint32_t empty_frame;
};

void frame_choice_deinit(struct frame_choice *choice);

/* Rewrites the stacks that the trace has gained. They must have been loaded with their callers. */
MUST_CHECK struct error *frame_choice_apply(struct frame_choice *choice, enum frame_kinds kept,
					    struct trace *trace);

/* A sample's flags. An interpreter's frames are whole, however the native stack among them ends. */
static inline uint32_t frame_choice_flags(enum frame_kinds kept, uint32_t flags)
{
	enum stack_end end = sample_stack_end(flags);
	if (kept != FRAMES_MANAGED || end == STACK_NONE || end == STACK_MISSING ||
	    end == STACK_CUT_DEPTH)
		return flags;
	return flags ^ (uint32_t)(end ^ STACK_COMPLETE) << SAMPLE_STACK_END_SHIFT;
}

bool trace_has_managed_frames(const struct trace *trace);
