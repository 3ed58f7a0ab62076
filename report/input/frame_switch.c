#include "report/input/frame_switch.h"

struct error *frame_switch_init(struct frame_switch *frames, struct trace *trace)
{
	*frames = (struct frame_switch){ 0 };
	if (!trace_has_managed_frames(trace))
		return NULL;
	frames->trace = trace;
	for (enum frame_kinds kept = FRAMES_ALL; kept < FRAME_KIND_COUNT; kept++) {
		AUTO(frame_choice_deinit) struct frame_choice choice = { 0 };
		TRY_ALLOC(vector_resize(&frames->stacks[kept], trace->stacks.count));
		TRY(frame_choice_apply(&choice, kept, trace));
		memcpy(frames->stacks[kept].items, trace->stacks.items,
		       trace->stacks.count * sizeof(struct trace_stack));
		frame_switch_select(frames, FRAMES_ALL);
	}
	return NULL;
}

void frame_switch_deinit(struct frame_switch *frames)
{
	for (size_t kept = 0; kept < FRAME_KIND_COUNT; kept++)
		vector_deinit(&frames->stacks[kept]);
}

void frame_switch_select(const struct frame_switch *frames, enum frame_kinds kept)
{
	if (frames->trace)
		memcpy(frames->trace->stacks.items, frames->stacks[kept].items,
		       frames->stacks[kept].count * sizeof(struct trace_stack));
}
