/*
 * Gives a recording's stacks their Python frames. A thread's frames change within microseconds, so
 * they must be read at the sample's own instant. There are two ways to do that: in the kernel, with
 * BPF (in_kernel.h), and where that is not allowed, by stopping the thread (stopping.h).
 *
 * This chooses the way, and hears from the pipeline of each interpreter that a process maps.
 */
#pragma once

#include "record/python/asleep.h"
#include "record/python/in_kernel.h"
#include "record/python/mode.h"
#include "record/python/stopping.h"

/*
 * The default rate for threads that are stopped at each sample, which slows them by a few percent.
 * It is prime, to keep out of step with their timers.
 */
#define PYTHON_STOPPING_FREQUENCY 199

struct python_options {
	enum python_mode mode;
	const struct target *target;
	const struct event_list *events;
	/*
	 * The user has given no rate, so Python threads that must be stopped may get a lower one.
	 */
	bool rate_is_default;
	bool paused;
	bool records_waits;
};

/* An interpreter in a process whose exec has not finished. */
struct loading_interpreter {
	uint32_t pid;
	struct python_process interpreter;
};

/* A zeroed one reads no frames. */
struct python_frames {
	struct python_options options;
	/* At most one of these is in use. */
	struct in_kernel bpf;
	struct stopping stopping;
	/* If neither is: what to tell the user, should an interpreter turn up. */
	struct error *obstacle;
	/* For blocked threads, which need neither. NULL unless waits are recorded. */
	struct python_sleepers *sleepers;

	VECTOR(struct loading_interpreter) loading;
	bool has_met_interpreter;
	bool has_met_unknown_version;
	/* What every trace of the recording should warn of from now on. */
	warning_list warnings;
};

/* Call it before starting any thread, and before the command is forked. */
MUST_CHECK struct error *python_frames_init(struct python_frames *frames,
					    const struct python_options *options);
void python_frames_deinit(struct python_frames *frames);

/* The process that will stop the command's threads, or 0. */
static inline pid_t python_frames_tracer_pid(const struct python_frames *frames)
{
	return frames->stopping.tracer.pid;
}

/* Once the events are open and their rings mapped. */
MUST_CHECK struct error *python_frames_attach(struct python_frames *frames,
					      const struct event_set *events,
					      const struct ring_set *rings);

/* The BPF program that reads the frames and keeps the sample, for another to go on with; or -1. */
int python_frames_program_fd(const struct python_frames *frames);

/* Any thread may call it. The functions after it are for the one that feeds the pipeline. */
void python_frames_pause(const struct python_frames *frames, bool paused);

struct python_observer python_frames_observer(struct python_frames *frames);

/* Pushes what has been read. Call it before pushing each batch of the kernel's records. */
MUST_CHECK struct error *python_frames_push(struct python_frames *frames, struct ingest *ingest);
/* Looks at one of those records, and says whether it is a sample that another has replaced. */
static inline bool python_frames_replace(struct python_frames *frames, struct span record)
{
	return frames->stopping.mailbox && stopping_replaces(&frames->stopping, record);
}
/* Pushes likewise. No more records from before `advanced_ns` are to come. */
MUST_CHECK struct error *python_frames_end_round(struct python_frames *frames,
						 struct ingest *ingest, uint64_t advanced_ns);
