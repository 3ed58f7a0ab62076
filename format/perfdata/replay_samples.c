#include "format/perfdata/replay.h"

#include "format/sources/spe.h"
#include "format/sources/stored.h"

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
	struct kernel_record record = {
		.type = PERF_RECORD_SAMPLE,
		.misc = (uint16_t)sample->flags,
		.origin = sample_origin(state->trace, sample),
		.sample = { .ip = stored_ip(state->trace, sample),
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
	size_t limit = MIN(state->replay->options.max_stack - 1, MAX_CALLCHAIN) + 1;
	stored_chain(state->trace, sample, limit, false, &state->callchain);
	record.sample.callchain = buffer_span(&state->callchain);
	stored_branches(state->trace, sample, &state->branches, &record.sample.branch_counters);
	record.sample.branches = buffer_span(&state->branches);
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
	bool is_spe =
		spe_is_described_by(trace_property_bytes(state.trace, 0, PROPERTY_AUXTRACE_INFO));
	while (trace_scan_next(&scan, &sample)) {
		if (in_group && sample.flags & SAMPLE_MEMBER)
			continue;
		in_group = replay->attrs.items[sample.event].sample_type & PERF_SAMPLE_READ;
		if (!state.has_next || !gather_counts(&state, &sample) || !sample.event)
			continue;
		/* A reader makes these again, from the AUX data that the file has too. */
		if (is_spe && state.trace->events.items[sample.event].flags & EVENT_AUX)
			continue;
		TRY(name_thread(&state, &sample));
		TRY(emit_sample(&state, &sample));
	}
	return error_first(trace_scan_check(&scan), trace_scan_check(&state.ahead));
}
