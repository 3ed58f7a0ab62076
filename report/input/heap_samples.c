#include "report/input/heap_samples.h"

#include <sys/mman.h>

#include "format/trace/heap_events.h"
#include "format/trace/writer.h"
#include "report/input/heap_replay.h"

#define SAMPLES_NAME "the samples of the heap"

/* One run of a command, which may have been written to several files. */
struct run {
	/* The file that tells what is live in the end, and the time of its first step. */
	uint32_t last_recording;
	uint64_t last_start_ns;
	/* The peak was after this many steps of this file. */
	uint32_t peak_recording;
	uint64_t peak_steps;
	uint64_t peak_bytes;
};

struct derivation {
	const struct trace *trace;
	const struct filter *filter;
	/* From the start of the first range of --time to the end of the last. */
	struct time_range range;
	/* By measure, the event's id; or 0 if it is not wanted. */
	uint32_t events[HEAP_MEASURES];
	VECTOR(struct run) runs;
	struct intern_table run_names;
	/* The samples, as a trace in memory. */
	int fd;
	struct trace_writer *writer;
};

static void derivation_deinit(struct derivation *derivation)
{
	vector_deinit(&derivation->runs);
	trace_writer_destroy(derivation->writer);
	intern_table_deinit(&derivation->run_names);
	close_at(&derivation->fd);
}

static struct error *add_sample(struct derivation *derivation, enum heap_measure measure,
				const struct trace_allocation *block)
{
	if (!derivation->events[measure])
		return NULL;
	bool counts = measure == HEAP_ALLOCATED_COUNT;
	struct trace_sample sample = {
		.event = derivation->events[measure],
		.cpu = TRACE_NONE,
		.thread = block->thread,
		.stack = block->stack,
		.flags = block->flags & (SAMPLE_MEMBER - 1),
		.time_ns = measure >= HEAP_LIVE_BYTES
				   ? filter_first_kept_ns(derivation->filter, block->time_ns)
				   : block->time_ns,
		.period = counts ? block->calls : block->bytes,
		.region = block->region,
		.weight = counts ? 1 : block->size,
		.count = block->calls,
	};
	return trace_writer_add(derivation->writer, TRACE_SAMPLES, &sample, NULL);
}

static struct error *add_step(struct derivation *derivation, const struct heap_step *step)
{
	if (step->change == BLOCK_ALLOCATED) {
		TRY(add_sample(derivation, HEAP_ALLOCATED_BYTES, &step->block));
		return add_sample(derivation, HEAP_ALLOCATED_COUNT, &step->block);
	}
	/* For a process that ends within the range, that is the end. */
	bool is_leak = step->change == BLOCK_LEFT && step->time_ns >= derivation->range.start_ns &&
		       step->time_ns <= derivation->range.end_ns;
	return is_leak ? add_sample(derivation, HEAP_LIVE_BYTES, &step->block) : NULL;
}

static bool keeps_some_of(const struct filter *filter, struct time_range stretch)
{
	vector_for_each(range, &filter->times) {
		if (range->start_ns <= stretch.end_ns && range->end_ns >= stretch.start_ns)
			return true;
	}
	return !filter->times.count;
}

/* `state` is how the heap was during a stretch of time. */
static void note_peak(const struct derivation *derivation, struct run *run, struct run state,
		      struct time_range stretch)
{
	if (state.peak_bytes <= run->peak_bytes || !keeps_some_of(derivation->filter, stretch))
		return;
	run->peak_recording = state.peak_recording;
	run->peak_steps = state.peak_steps;
	run->peak_bytes = state.peak_bytes;
}

static struct run *find_run(struct derivation *derivation, uint32_t recording)
{
	struct span series =
		trace_property_bytes(derivation->trace, recording, PROPERTY_HEAP_SERIES);
	uint32_t index;
	if (!intern(&derivation->run_names,
		    series.size ? series : span_of(&recording, sizeof(recording)), &index))
		return NULL;
	struct run run = { .last_recording = recording, .peak_recording = recording };
	if (index == derivation->runs.count && !vector_push(&derivation->runs, run))
		return NULL;
	return &derivation->runs.items[index];
}

/* The first pass gives the samples of allocations, and finds the moments for the second. */
static struct error *survey(struct derivation *derivation, uint32_t recording)
{
	struct run *run = find_run(derivation, recording);
	TRY_ALLOC(run);
	AUTO_HEAP_REPLAY struct heap_replay replay;
	heap_replay_init(&replay, derivation->trace, recording, derivation->filter);
	struct run state = { .peak_recording = recording };
	uint64_t since_ns = 0;
	for (struct heap_step step; heap_replay_next(&replay, &step); since_ns = step.time_ns) {
		if (replay.step_count == 1 && step.time_ns <= derivation->range.end_ns &&
		    step.time_ns >= run->last_start_ns) {
			run->last_recording = recording;
			run->last_start_ns = step.time_ns;
		}
		note_peak(derivation, run, state, (struct time_range){ since_ns, step.time_ns });
		state.peak_steps = replay.step_count;
		state.peak_bytes = replay.live_bytes;
		TRY(add_step(derivation, &step));
	}
	note_peak(derivation, run, state, (struct time_range){ since_ns, replay.until_ns });
	return heap_replay_check(&replay);
}

static int compare_blocks(const void *left, const void *right)
{
	const struct trace_allocation *a = left, *b = right;
	return COMPARE(a->block, b->block);
}

/*
 * Adds the blocks that are live after so many steps, or at the end of the range if that is first.
 */
static struct error *add_live_blocks(struct derivation *derivation, enum heap_measure measure,
				     uint32_t recording, uint64_t steps)
{
	AUTO_HEAP_REPLAY struct heap_replay replay;
	heap_replay_init(&replay, derivation->trace, recording, derivation->filter);
	if (!derivation->events[measure] || replay.until_ns < derivation->range.start_ns)
		return NULL;
	replay.until_ns = MIN(replay.until_ns, derivation->range.end_ns);
	for (struct heap_step step; replay.step_count < steps && heap_replay_next(&replay, &step);)
		continue;
	vector_sort(&replay.live, compare_blocks);
	vector_for_each(block, &replay.live)
		TRY(add_sample(derivation, measure, block));
	return heap_replay_check(&replay);
}

/* Returns whether any is wanted. */
static bool find_events(struct derivation *derivation)
{
	const bool_vector *kept = &derivation->filter->events;
	bool any = false;
	for (uint32_t id = 1; id < derivation->trace->events.count; id++) {
		enum heap_measure measure = heap_measure_of(&derivation->trace->events.items[id]);
		if (measure == HEAP_MEASURES || (kept->count && !kept->items[id]))
			continue;
		derivation->events[measure] = id;
		any = true;
	}
	return any;
}

struct error *heap_samples_derive(struct trace *trace, const struct filter *filter)
{
	AUTO(derivation_deinit)
	struct derivation derivation = { trace, filter, .range = { 0, UINT64_MAX }, .fd = -1 };
	if (!find_events(&derivation))
		return NULL;
	if (filter->times.count)
		derivation.range = (struct time_range){ filter->times.items->start_ns,
							vector_last(&filter->times)->end_ns };
	derivation.fd = memfd_create("pmrec", MFD_CLOEXEC);
	if (derivation.fd < 0)
		return error_from_errno("cannot keep " SAMPLES_NAME);
	TRY(trace_writer_create(derivation.fd, SAMPLES_NAME, &derivation.writer));
	for (uint32_t recording = 0; recording < trace->recordings.count; recording++) {
		if (recording_has_allocations(trace, recording))
			TRY(survey(&derivation, recording));
	}
	vector_for_each(run, &derivation.runs) {
		TRY(add_live_blocks(&derivation, HEAP_LIVE_BYTES, run->last_recording, UINT64_MAX));
		TRY(add_live_blocks(&derivation, HEAP_PEAK_BYTES, run->peak_recording,
				    run->peak_steps));
	}
	TRY(trace_writer_finish(derivation.writer));
	return trace_add_samples(trace, trace->recordings.count - 1, derivation.fd);
}
