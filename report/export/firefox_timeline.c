#include "report/export/firefox_timeline.h"

#include "report/input/recording_time.h"

/* Slices are longer than the shortest only where there would be too many for the profiler. */
#define SHORTEST_SLICE_NS NS_PER_MS
#define MOST_SLICES 1000000
/* For each event. The profiler's own choice stops at as many. */
#define MOST_VISIBLE_TRACKS 15

void timeline_deinit(struct timeline *timeline)
{
	intern_table_deinit(&timeline->track_keys);
	vector_for_each(track, &timeline->tracks)
		vector_deinit(&track->samples);
	vector_deinit(&timeline->tracks);
	map_deinit(&timeline->track_numbers);
	map_deinit(&timeline->process_names);
	vector_deinit(&timeline->shifts);
}

static uint64_t process_key(const struct trace *trace, uint32_t thread)
{
	return map_pair(thread_recording(trace, thread), thread_pid(trace, thread));
}

static struct error *find_track(struct timeline *timeline, const struct trace_sample *sample,
				struct track **ret)
{
	const struct trace *trace = timeline->input->trace;
	uint64_t *number =
		map_slot(&timeline->track_numbers, map_pair(sample->thread, sample->event));
	TRY_ALLOC(number);
	if (!*number) {
		uint32_t tid = trace->threads.items[sample->thread].tid;
		uint64_t key[] = { process_key(trace, sample->thread),
				   map_pair(tid, sample->event) };
		uint32_t index;
		TRY_ALLOC(intern(&timeline->track_keys, span_of(key, sizeof(key)), &index));
		TRY_ALLOC(vector_resize(&timeline->tracks, timeline->track_keys.keys.count));
		timeline->tracks.items[index].thread = sample->thread;
		timeline->tracks.items[index].event = sample->event;
		timeline->several_events |= sample->event != timeline->tracks.items[0].event;
		*number = index + 1;
		if (tid == thread_pid(trace, sample->thread) ||
		    !map_find(&timeline->process_names, key[0]))
			TRY_ALLOC(map_put(&timeline->process_names, key[0],
					  (uintptr_t)thread_comm(trace, sample->thread)));
	}
	*ret = &timeline->tracks.items[*number - 1];
	return NULL;
}

static bool is_wait(const struct timeline *timeline, uint32_t event)
{
	return event_samples_last(&timeline->input->trace->events.items[event]);
}

/* A wait that --time has left several parts of becomes a sample for each. */
static bool add_sample(const struct timeline *timeline, struct track *track,
		       struct timed_sample sample, uint64_t shift_ns)
{
	const struct filter *filter = &timeline->input->filter;
	track->period += sample.period;
	for (size_t i = 0; is_wait(timeline, track->event) && i + 1 < filter->times.count; i++) {
		uint64_t end_ns = filter->times.items[i].end_ns;
		if (end_ns <= sample.time_ns || end_ns - sample.time_ns >= sample.period)
			continue;
		struct timed_sample part = sample;
		part.time_ns += shift_ns;
		part.period = end_ns - sample.time_ns;
		if (!vector_push(&track->samples, part))
			return false;
		sample.time_ns = filter->times.items[i + 1].start_ns;
		sample.period -= part.period;
	}
	sample.time_ns += shift_ns;
	return vector_push(&track->samples, sample);
}

static struct error *collect(struct timeline *timeline)
{
	const struct trace *trace = timeline->input->trace;
	timeline->has_wall_time = true;
	for (uint32_t recording = 0; recording < trace->recordings.count; recording++) {
		TRY_ALLOC(vector_push(&timeline->shifts, recording_wall_ns(trace, recording, 0)));
		timeline->has_wall_time &= *vector_last(&timeline->shifts) != 0;
	}

	AUTO_TRACE_SCAN struct trace_scan scan;
	trace_scan_init(&scan, trace, TRACE_SAMPLES);
	scan.wanted = BIT(COLUMN_EVENT) | BIT(COLUMN_THREAD) | BIT(COLUMN_STACK) |
		      BIT(COLUMN_FLAGS) | BIT(COLUMN_TIME) | BIT(COLUMN_PERIOD);
	struct trace_sample sample;
	while (input_next_sample(timeline->input, &scan, &sample)) {
		struct track *track = NULL;
		TRY(find_track(timeline, &sample, &track));
		uint64_t shift =
			timeline->has_wall_time ? timeline->shifts.items[scan.recording] : 0;
		struct timed_sample timed = { sample.time_ns, sample.period, sample.stack,
					      input_marks_cut(timeline->input, sample.flags) };
		TRY_ALLOC(add_sample(timeline, track, timed, shift));
		timeline->start_ns = MIN(timeline->start_ns, timed.time_ns + shift);
	}
	return trace_scan_check(&scan);
}

static int compare_times(const void *a, const void *b)
{
	return COMPARE(((const struct timed_sample *)a)->time_ns,
		       ((const struct timed_sample *)b)->time_ns);
}

/* The slices of a wait add up to its period exactly. */
static struct error *slice_waits(struct track *track, uint64_t slice_ns)
{
	AUTO_VECTOR timed_sample_vector waits = track->samples;
	track->samples = (timed_sample_vector){ 0 };
	vector_for_each(wait, &waits) {
		/* A sample that stands for many short waits can outweigh the time to the next. */
		uint64_t length_ns = wait == vector_last(&waits)
					     ? wait->period
					     : MIN(wait->period, wait[1].time_ns - wait->time_ns);
		uint64_t count = MAX(length_ns / slice_ns, 1);
		for (uint64_t i = 0; i < count; i++) {
			struct timed_sample slice = *wait;
			slice.time_ns += i * (length_ns / count);
			slice.period = wait->period / count + (i < wait->period % count);
			TRY_ALLOC(vector_push(&track->samples, slice));
		}
	}
	return NULL;
}

static uint64_t choose_slice_ns(const struct timeline *timeline)
{
	uint64_t slice_ns = 0;
	vector_for_each(track, &timeline->tracks) {
		if (!is_wait(timeline, track->event))
			continue;
		/* Divided one by one, so that a damaged trace cannot wrap the sum. */
		vector_for_each(wait, &track->samples) {
			if (__builtin_add_overflow(slice_ns, wait->period / MOST_SLICES, &slice_ns))
				return UINT64_MAX;
		}
	}
	return MAX(slice_ns, SHORTEST_SLICE_NS);
}

/* By event, and then the heaviest first. */
static int compare_tracks(const void *left, const void *right)
{
	const struct track *a = *(struct track *const *)left, *b = *(struct track *const *)right;
	return COMPARE(a->event, b->event) ?: COMPARE(b->period, a->period) ?: COMPARE(a, b);
}

/* The profiler would choose by CPU time, and so hide every track of waits. */
static struct error *choose_visible(struct timeline *timeline)
{
	AUTO_VECTOR VECTOR(struct track *) order = { 0 };
	vector_for_each(track, &timeline->tracks)
		TRY_ALLOC(vector_push(&order, track));
	vector_sort(&order, compare_tracks);
	for (size_t i = 0; i < order.count; i++)
		order.items[i]->is_visible =
			i < MOST_VISIBLE_TRACKS ||
			order.items[i - MOST_VISIBLE_TRACKS]->event != order.items[i]->event;
	return NULL;
}

struct error *timeline_init(struct timeline *timeline, const struct input *input)
{
	*timeline = (struct timeline){ .input = input, .start_ns = UINT64_MAX };
	TRY(collect(timeline));
	uint64_t slice_ns = choose_slice_ns(timeline);
	vector_for_each(track, &timeline->tracks) {
		vector_sort(&track->samples, compare_times);
		if (is_wait(timeline, track->event))
			TRY(slice_waits(track, slice_ns));
	}
	return choose_visible(timeline);
}

const char *timeline_process_name(const struct timeline *timeline, const struct track *track)
{
	uint64_t key = process_key(timeline->input->trace, track->thread);
	return map_get_pointer(&timeline->process_names, key);
}
