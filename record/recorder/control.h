/*
 * Commands for a running recorder, a line each, through a FIFO or an inherited descriptor. Each is
 * acknowledged through a second one, if there is one. The protocol is perf's.
 */
#pragma once

#include "common/base/buffer.h"

enum control_command {
	CONTROL_ENABLE,
	CONTROL_DISABLE,
	CONTROL_SNAPSHOT,
	CONTROL_STOP,
	CONTROL_PING,
	/* No whole line is waiting. */
	CONTROL_NOTHING,
};

struct control_end {
	int fd;
	/* A FIFO that pmrec has made, and will remove. */
	char *made_path;
};

/* A zeroed control may be passed to control_deinit(). */
struct control {
	/* Their descriptors are -1 where there is none. */
	struct control_end commands;
	struct control_end replies;
	struct buffer unread;
	bool initialized;
};

/* `spec` is "fifo:PATH[,PATH]", "fd:N[,N]" or NULL. Missing FIFOs are made. */
MUST_CHECK struct error *control_init(struct control *control, const char *spec);
void control_deinit(struct control *control);

/* Never waits. A line that is not a command is an error, after which the next can be read. */
MUST_CHECK struct error *control_next(struct control *control, enum control_command *ret);
void control_acknowledge(const struct control *control);
