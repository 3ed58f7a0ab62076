/*
 * The process that stops Python threads to read their frames, where BPF is not allowed. It is not
 * a thread of the recorder, and has a session of its own, so that suspending the recorder cannot
 * leave a thread stopped. It exits when the recorder does, and the kernel then releases them all.
 */
#pragma once

#include "record/python/program.h"
#include "record/python/tracees.h"

enum request_kind {
	/* Process `pid` has loaded an interpreter. */
	REQUEST_INTERPRETER,
	/* Process `pid` has been forked, perhaps by an interpreter. */
	REQUEST_FORK,
	REQUEST_PAUSE,
	REQUEST_RESUME,
};

struct tracer_request {
	enum request_kind kind;
	uint32_t pid;
	struct python_program program;
};

struct tracer_options {
	const struct target *target;
	const companion_plans *plans;
	struct mailbox *mailbox;
	bool paused;
};

/* A zeroed tracer has no process. */
struct tracer {
	pid_t pid;
	int socket_fd;
};

/* Call it before starting any thread. */
MUST_CHECK struct error *tracer_init(struct tracer *tracer, const struct tracer_options *options);
/* Waits until the process has sent its last message and exited. */
void tracer_deinit(struct tracer *tracer);

/* Never waits. Any thread may call it. */
void tracer_ask(const struct tracer *tracer, const struct tracer_request *request);
bool tracer_has_died(const struct tracer *tracer);
