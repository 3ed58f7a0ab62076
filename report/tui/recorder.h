/*
 * `pmrec record` as a child that writes its trace to a pipe. A process of its own keeps draining
 * the kernel's rings while the browser is busy, and keeps recording out of the reporter.
 */
#pragma once

#include <sys/types.h>

#include "common/base/buffer.h"
#include "common/base/vector.h"

struct child_recorder {
	/* 0 once it has ended, and then `status` is its exit status. */
	pid_t pid;
	int status;
	/* Each is -1 after its end. */
	int trace_fd;
	int messages_fd;
	/* The end of what it and the recorded command have printed. */
	struct buffer messages;
};

/* `arguments` are for `record`, besides those that send its trace here. */
MUST_CHECK struct error *child_recorder_init(struct child_recorder *recorder,
					     const string_vector *arguments);
/* Stops it first. Call it even if child_recorder_init() failed. */
void child_recorder_deinit(struct child_recorder *recorder);

/* Replaces `ret` with what has come of the trace, without waiting. Notices the recorder's end. */
MUST_CHECK struct error *child_recorder_read(struct child_recorder *recorder, struct buffer *ret);

/* Whether it ended with a failure of its own, as opposed to its command's. */
bool child_recorder_failed(const struct child_recorder *recorder);
