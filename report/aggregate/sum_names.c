#include "report/aggregate/sum_names.h"

#include "report/symbolize/accesses.h"
#include "report/symbolize/origin.h"

static bool is_by_origin(const struct input *input, const struct sum_key *sum)
{
	return sample_is_charged_to_origin(&input->trace->events.items[sum->event], sum->flags);
}

uint32_t sum_charged_stack(const struct input *input, const struct sum_key *sum)
{
	return is_by_origin(input, sum) ? origin_of(input->symbolizer, sum->stack).stack
					: sum->stack;
}

const struct call *sum_charged_call(const struct input *input, const struct sum_key *sum)
{
	uint32_t frame = input->trace->stacks.items[sum_charged_stack(input, sum)].frame;
	return is_by_origin(input, sum) ? origin_call(input->symbolizer, frame)
					: symbolizer_innermost(input->symbolizer, frame);
}

/* The frames that are to be resolved, and the stacks that have been searched for them. */
struct wanted_frames {
	bool *frames;
	bool *stacks;
};

static void wanted_frames_deinit(struct wanted_frames *wanted)
{
	free(wanted->frames);
	free(wanted->stacks);
}

static void want_whole_stack(struct wanted_frames *wanted, const struct trace *trace, uint32_t id)
{
	for (; id && !wanted->stacks[id]; id = trace->stacks.items[id].caller)
		wanted->stacks[id] = wanted->frames[trace->stacks.items[id].frame] = true;
}

/* Resolves the wanted frames, and leaves none wanted. */
static struct error *resolve_wanted(struct wanted_frames *wanted, struct input *input,
				    enum name_detail detail)
{
	/* In the order of their ids, so that function ids do not depend on the threads' timing. */
	AUTO_VECTOR u32_vector frames = { 0 };
	for (uint32_t id = 0; id < input->trace->frames.count; id++) {
		if (wanted->frames[id])
			TRY_ALLOC(vector_push(&frames, id));
		wanted->frames[id] = false;
	}
	return symbolizer_resolve(input->symbolizer, frames.items, frames.count, detail);
}

/* Finding an origin takes the names of a whole stack, and finding its line its inlined calls. */
static struct error *resolve_origins(const struct sums *sums, struct input *input,
				     struct wanted_frames *wanted, enum name_detail detail)
{
	const struct trace *trace = input->trace;
	vector_for_each(sum, &sums->all) {
		if (is_by_origin(input, &sum->key))
			want_whole_stack(wanted, trace, sum->key.stack);
		want_whole_stack(wanted, trace, sum->key.wake_up.stack);
	}
	TRY(resolve_wanted(wanted, input, NAME_FUNCTIONS));
	if (detail < NAME_LINES)
		return NULL;
	vector_for_each(sum, &sums->all) {
		if (is_by_origin(input, &sum->key))
			wanted->frames[origin_of(input->symbolizer, sum->key.stack).own] = true;
	}
	return resolve_wanted(wanted, input, NAME_INLINES);
}

static struct error *resolve_types(const struct sums *sums, struct input *input)
{
	AUTO_VECTOR u32_vector frames = { 0 };
	vector_for_each(sum, &sums->all) {
		if (!is_by_origin(input, &sum->key))
			TRY_ALLOC(vector_push(&frames,
					      input->trace->stacks.items[sum->key.stack].frame));
	}
	return accesses_resolve(input->symbolizer, &frames);
}

struct error *sums_resolve(const struct sums *sums, struct input *input, bool callers,
			   enum name_detail detail)
{
	const struct trace *trace = input->trace;
	AUTO(wanted_frames_deinit)
	struct wanted_frames wanted = { calloc(trace->frames.count, sizeof(bool)),
					calloc(trace->stacks.count, sizeof(bool)) };
	TRY_ALLOC(wanted.frames && wanted.stacks);
	bool has_origins = false;
	vector_for_each(sum, &sums->all) {
		const struct sum_key *key = &sum->key;
		wanted.frames[key->data_frame] = wanted.frames[key->from_frame] = true;
		wanted.frames[key->to_frame] = true;
		wanted.frames[trace->stacks.items[key->stack].frame] = true;
		if (callers)
			want_whole_stack(&wanted, trace, key->stack);
		has_origins |= input->filter.by_origin.items[key->event];
	}
	TRY(resolve_wanted(&wanted, input, detail));
	if (sums->by & SUM_BY_TYPE)
		TRY(resolve_types(sums, input));
	return has_origins ? resolve_origins(sums, input, &wanted, detail) : NULL;
}
