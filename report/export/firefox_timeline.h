/*
 * The samples as the Firefox Profiler wants them: in a track for each thread and event, in order,
 * on one time axis. Its samples have no length, and a zoom keeps those that fall inside it. So a
 * wait is cut into slices, and a zoom then weighs the part of the wait that it shows.
 */
#pragma once

#include "report/export/formats.h"

struct timed_sample {
	uint64_t time_ns;
	uint64_t period;
	uint32_t stack;
	bool is_cut;
};

typedef VECTOR(struct timed_sample) timed_sample_vector;

struct track {
	/* Its latest row, which has the name that the thread ended with. */
	uint32_t thread;
	uint32_t event;
	timed_sample_vector samples;
	/* The sum of their periods. */
	uint64_t period;
	/* One of the heaviest of its event, which the profiler is to show at first. */
	bool is_visible;
};

struct timeline {
	const struct input *input;
	struct intern_table track_keys;
	VECTOR(struct track) tracks;
	/* From a thread row and an event to the index of their track plus one. */
	struct map track_numbers;
	/* From a recording and a pid to the name of the main thread. */
	struct map process_names;
	/* By recording: what to add to its times, so that several share one axis. */
	u64_vector shifts;
	uint64_t start_ns;
	bool has_wall_time;
	bool several_events;
};

/* Call timeline_deinit() even after a failure. */
MUST_CHECK struct error *timeline_init(struct timeline *timeline, const struct input *input);
void timeline_deinit(struct timeline *timeline);

const char *timeline_process_name(const struct timeline *timeline, const struct track *track);
