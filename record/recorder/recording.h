/*
 * Everything that a recording sets up before its first sample: the target, the held command, the
 * open events and their rings. Once the threads have started, they only read it.
 */
#pragma once

#include "format/ingest/ingest.h"
#include "record/drain/ring_set.h"
#include "record/heap/source.h"
#include "record/python/frames.h"
#include "record/recorder/event_plan.h"
#include "record/recorder/metadata.h"
#include "record/recorder/trace_clock.h"
#include "record/region/collector.h"

/* A zeroed recording may be passed to recording_deinit(). */
struct recording {
	const struct record_options *options;
	struct target target;
	struct event_plan plan;
	/* If the target is a command: its process, and its arguments if they are kept. */
	uint32_t command_pid;
	struct buffer command_arguments;
	struct event_set sampling;
	struct event_set side_band;
	struct ring_sizes ring_sizes;
	/* The limit on locked memory has made them smaller. */
	bool rings_shrank;
	struct ring_set rings;
	struct trace_clock clock;
	struct metadata metadata;
	/* The exceptions: the thread that feeds the pipeline takes what these have gathered. */
	struct collector regions;
	struct python_frames python;
	struct heap_source heap;
};

/* Finds the target and negotiates the events. */
MUST_CHECK struct error *recording_init(struct recording *recording,
					const struct record_options *options);
void recording_deinit(struct recording *recording);

/* Opens the events, disabled, and maps their rings. `command_pid` is held, or 0. */
MUST_CHECK struct error *recording_open(struct recording *recording, pid_t command_pid);

/* Tells a pipeline about the events and their kernel ids. */
MUST_CHECK struct error *recording_define_events(const struct recording *recording,
						 struct ingest *ingest);

/* Arguments can hold secrets, so those of programs that pmrec did not start are kept on request. */
static inline bool recording_keeps_arguments(const struct recording *recording)
{
	const struct record_options *options = recording->options;
	return options->arguments ||
	       (recording->target.kind == TARGET_COMMAND && !options->no_arguments);
}
