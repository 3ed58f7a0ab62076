/*
 * A recording from its start to its end, as the main thread sees it: it waits for signals, control
 * commands, timers and the target's end, and tells the pipeline and the user.
 */
#pragma once

#include "record/commands/record_agent.h"
#include "record/recorder/control.h"
#include "record/target/launch.h"

/* A zeroed session may be passed to session_deinit(). Times are on CLOCK_MONOTONIC. */
struct record_session {
	const struct record_options *options;
	struct destination destination;
	struct supervisor supervisor;
	struct control control;
	struct recording recording;
	struct launch launch;
	struct pipeline *pipeline;
	struct status status;
	struct agent agent;

	uint64_t start_ns;
	/* When the delay ends, the duration ends and the next trace starts; 0 for never. */
	uint64_t resume_ns;
	uint64_t stop_ns;
	uint64_t rotate_ns;
	bool paused;
	bool was_paused;
	bool stopping;
	/* The signal that ended the recording, if one did. */
	struct received_signal interruption;
	/* The snapshot that the last control command waits for, or 0. */
	uint64_t awaited_snapshot;
	bool stop_needs_reply;
};

/*
 * Prepares everything. The command is still held, and no earlier trace has been touched.
 * `push_command` is as for agent_init().
 */
MUST_CHECK struct error *session_init(struct record_session *session,
				      const struct record_options *options,
				      const string_vector *push_command);
/* Ends the command if it is still there. */
void session_deinit(struct record_session *session);

/* Starts sampling, and lets the command run. */
MUST_CHECK struct error *session_start(struct record_session *session);
/* Returns when the last trace is complete and the command has ended. */
MUST_CHECK struct error *session_run(struct record_session *session);
