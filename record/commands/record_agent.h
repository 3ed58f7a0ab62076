/*
 * What `record --push` does with rotated traces: it keeps them in a spool, and has `pmrec push`
 * store them one at a time, oldest first. That is another process, which is never waited for while
 * recording, so neither a slow store nor a crash in pushing can cost a sample.
 * A zeroed agent does nothing.
 */
#pragma once

#include <sys/types.h>

#include "record/commands/record_status.h"
#include "record/recorder/spool.h"
#include "record/target/supervisor.h"

struct agent {
	const struct record_options *options;
	struct status *status;
	struct spool spool;
	/* `pmrec push` and its arguments, with room for a trace and the final NULL. */
	string_vector command;
	/* Which of the spool's traces is being pushed, or is next; and the process, or 0. */
	size_t turn;
	pid_t pusher;
	/* After a failure: the pause that was chosen, and its end on CLOCK_MONOTONIC. Else 0. */
	uint64_t pause_ns;
	uint64_t retry_ns;
	uint64_t dropped_count;
};

/* `command` is that of pushing, without a trace. Its words and the rest are borrowed. */
MUST_CHECK struct error *agent_init(struct agent *agent, const struct record_options *options,
				    const string_vector *command, struct status *status);
void agent_deinit(struct agent *agent);

/* Queues a finished trace, and drops the oldest if the spool is full. */
void agent_take_trace(struct agent *agent, const char *path);

/* Takes note of a push that has ended, and starts the next if it is due. Never waits. */
void agent_work(struct agent *agent);

/* Pushes the rest, until a push fails or hangs or a signal comes, and says what is not stored. */
void agent_finish(struct agent *agent, const struct supervisor *supervisor);
