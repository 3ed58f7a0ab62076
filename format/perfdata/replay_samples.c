#include "format/perfdata/replay.h"

/* More frames than this do not fit in a record. */
#define MAX_CALLCHAIN (UINT16_MAX / sizeof(uint64_t))

struct sample_replay {
	struct replay *replay;
	const struct trace *trace;
	/* Runs ahead over the members' rows, which belong in their leader's record. */
	struct trace_scan ahead;
	struct trace_sample next;
	bool has_next;
	/* By event id: the sum of its periods so far. */
	u64_vector totals;
	/* From a tid to the thread row whose name it was last given. */
	struct map named_threads;
	struct buffer counts, callchain, branches;
};

static void sample_replay_deinit(struct sample_replay *state)
{
	trace_scan_deinit(&state->ahead);
	vector_deinit(&state->totals);
	map_deinit(&state->named_threads);
	buffer_deinit(&state->counts);
	buffer_deinit(&state->callchain);
	buffer_deinit(&state->branches);
}

static bool is_kept(const struct sample_replay *state, const struct trace_sample *sample)
{
	const struct replay_options *options = &state->replay->options;
	return !options->keeps || options->keeps(options->keeps_context, sample);
}

/* Takes a sample's row and its members', and gives how many of them are kept. */
static uint64_t gather_counts(struct sample_replay *state, const struct trace_sample *sample)
{
	uint64_t kept = 0;
	buffer_clear(&state->counts);
	buffer_put_u64(&state->counts, 0);
	do {
		if (is_kept(state, &state->next)) {
			uint32_t event = state->next.event;
			state->totals.items[event] += state->next.period;
			buffer_put_u64(&state->counts, state->totals.items[event]);
			buffer_put_u64(&state->counts, replay_id(state->replay, event, TRACE_NONE));
			kept++;
		}
		state->has_next = trace_scan_next(&state->ahead, &state->next);
	} while (state->has_next && state->next.flags & SAMPLE_MEMBER &&
		 state->replay->attrs.items[sample->event].sample_type & PERF_SAMPLE_READ);
	if (!state->counts.failed)
		memcpy(state->counts.data, &kept, sizeof(kept));
	return kept;
}

static uint64_t frame_address(const struct sample_replay *state, uint32_t thread, uint32_t frame)
{
	return trace_runtime_addr(state->trace, thread, &state->trace->frames.items[frame]);
}

/* A stack without the managed frames at its leaf, since perf.data holds only addresses. */
static uint32_t skip_managed(const struct trace *trace, uint32_t stack)
{
	while (frame_is_managed(&trace->frames.items[trace->stacks.items[stack].frame]))
		stack = trace->stacks.items[stack].caller;
	return stack;
}

static void put_callchain(struct sample_replay *state, const struct trace_sample *sample,
			  bool kernel_only)
{
	const struct trace *trace = state->trace;
	uint16_t mode = sample->flags & PERF_RECORD_MISC_CPUMODE_MASK;
	bool in_kernel = mode == PERF_RECORD_MISC_KERNEL;
	buffer_clear(&state->callchain);
	uint64_t left = MIN(state->replay->options.max_stack - 1, MAX_CALLCHAIN) + 1;
	uint32_t leaf = skip_managed(trace, sample->stack);
	for (uint32_t id = leaf; id && left--;
	     id = skip_managed(trace, trace->stacks.items[id].caller)) {
		uint32_t frame_id = trace->stacks.items[id].frame;
		const struct trace_frame *frame = &trace->frames.items[frame_id];
		bool was_in_kernel = in_kernel;
		/* The user's part starts with the one frame that is not a return address. */
		if (frame->module)
			in_kernel = module_is_kernel(&trace->modules.items[frame->module]);
		else if (id != leaf && !(frame->flags & FRAME_RETURN))
			in_kernel = false;
		if (kernel_only && !in_kernel)
			break;
		if (id == leaf || in_kernel != was_in_kernel)
			buffer_put_u64(&state->callchain,
				       in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER);
		buffer_put_u64(&state->callchain, frame_address(state, sample->thread, frame_id));
	}
}

static void put_branches(struct sample_replay *state, const struct trace_sample *sample,
			 struct kernel_sample *ret)
{
	buffer_clear(&state->branches);
	size_t count = sample_branch_count(sample->branch_frames);
	for (size_t i = 0; i < count; i++) {
		struct sample_branch branch =
			sample_branch(sample->branch_frames, sample->branch_flags, i);
		buffer_put_u64(&state->branches,
			       frame_address(state, sample->thread, branch.from_frame));
		buffer_put_u64(&state->branches,
			       frame_address(state, sample->thread, branch.to_frame));
		buffer_put_u64(&state->branches, branch.flags);
	}
	ret->branches = buffer_span(&state->branches);
	size_t size = count * sizeof(uint64_t);
	if (count && sample->branch_flags.size == 2 * size)
		ret->branch_counters = span_of(sample->branch_flags.data + size, size);
}

static struct record_origin sample_origin(const struct trace *trace,
					  const struct trace_sample *sample)
{
	const struct trace_thread *thread = &trace->threads.items[sample->thread];
	return (struct record_origin){ .pid = trace->processes.items[thread->process].pid,
				       .tid = thread->tid,
				       .cpu = sample->cpu,
				       .time_ns = sample->time_ns,
				       .stream_id = sample->stream_id };
}

/* A snapshot or a later part of a recording knows names whose COMM records it does not hold. */
static struct error *name_thread(struct sample_replay *state, const struct trace_sample *sample)
{
	const struct trace_thread *thread = &state->trace->threads.items[sample->thread];
	uint64_t *named = map_slot(&state->named_threads, thread->tid);
	TRY_ALLOC(named);
	if (*named == sample->thread || !*thread->comm)
		return NULL;
	*named = sample->thread;
	struct kernel_record record = { .type = PERF_RECORD_COMM,
					.origin = sample_origin(state->trace, sample) };
	record.comm = (struct kernel_comm){ record.origin.pid, thread->tid, thread->comm };
	return replay_emit(state->replay, 0, &record);
}

static struct error *emit_sample(struct sample_replay *state, const struct trace_sample *sample)
{
	uint32_t leaf = state->trace->stacks.items[skip_managed(state->trace, sample->stack)].frame;
	struct kernel_record record = {
		.type = PERF_RECORD_SAMPLE,
		.misc = (uint16_t)sample->flags,
		.origin = sample_origin(state->trace, sample),
		.sample = { .ip = frame_address(state, sample->thread, leaf),
			    .data_addr = sample->data_addr,
			    .period = sample->period,
			    .counts = buffer_span(&state->counts),
			    .raw = sample->raw,
			    .branch_index = sample->branch_index,
			    .user_regs = sample->user_regs,
			    .weight = sample->weight,
			    .data_source = sample->data_source,
			    .transaction = sample->transaction,
			    .interrupt_regs = sample->interrupt_regs,
			    .physical_addr = sample->physical_addr,
			    .cgroup = sample->cgroup,
			    .data_page_size = sample->data_page_size,
			    .code_page_size = sample->code_page_size,
			    .aux = sample->aux },
	};
	if (state->replay->options.for_unwinding)
		record.sample.user_stack = sample->user_stack;
	put_callchain(state, sample, record.sample.user_stack.size != 0);
	record.sample.callchain = buffer_span(&state->callchain);
	put_branches(state, sample, &record.sample);
	TRY_ALLOC(!state->counts.failed && !state->callchain.failed && !state->branches.failed);
	return replay_emit(state->replay, sample->event, &record);
}

struct error *replay_samples(struct replay *replay)
{
	AUTO(sample_replay_deinit)
	struct sample_replay state = { .replay = replay, .trace = replay->trace };
	trace_scan_init(&state.ahead, state.trace, TRACE_SAMPLES);
	state.ahead.wanted = BIT(COLUMN_REGION + 1) - 1;
	state.has_next = trace_scan_next(&state.ahead, &state.next);
	TRY_ALLOC(vector_resize(&state.totals, state.trace->events.count));

	AUTO_TRACE_SCAN struct trace_scan scan;
	trace_scan_init(&scan, state.trace, TRACE_SAMPLES);
	struct trace_sample sample;
	bool in_group = false;
	while (trace_scan_next(&scan, &sample)) {
		if (in_group && sample.flags & SAMPLE_MEMBER)
			continue;
		in_group = replay->attrs.items[sample.event].sample_type & PERF_SAMPLE_READ;
		if (!state.has_next || !gather_counts(&state, &sample) || !sample.event)
			continue;
		TRY(name_thread(&state, &sample));
		TRY(emit_sample(&state, &sample));
	}
	return error_first(trace_scan_check(&scan), trace_scan_check(&state.ahead));
}
