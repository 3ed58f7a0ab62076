/*
 * A command that pmrec starts. It is forked and then held before its exec, so that events can be
 * opened on it first. It waits on a socket, not in a stopped state, and exits without running
 * anything if pmrec goes away.
 */
#pragma once

#include <sys/types.h>

#include "common/base/vector.h"
#include "record/target/supervisor.h"

struct launch_options {
	/* Ends with NULL. */
	char **argv;
	/* Further NAME=VALUE settings. */
	string_vector environment;
	/* Close-on-exec descriptors that the command inherits all the same. */
	const int *inherited_fds;
	size_t inherited_fd_count;
	/* The command writes to standard error in place of standard output. */
	bool divert_stdout;
	/* A process that may trace the command, though it is no ancestor of it; or 0. */
	pid_t tracer_pid;
};

/* A zeroed launch has no command, and every function below accepts one. */
struct launch {
	pid_t pid;
	const char *program;
	const struct supervisor *supervisor;
	int gate_fd;
	bool held;
	bool ended;
	/* Once it has ended: the status as a shell gives it, and the signal that killed it or 0. */
	int status;
	int fatal_signal;
	/* Once it has ended: what it and the children it waited for have used. */
	struct rusage usage;
	/* pmrec has sent it SIGTERM, and whether that was pmrec's own idea. */
	bool terminated;
	bool no_longer_needed;
};

/* Call it before starting any thread. The supervisor and argv must outlive the launch. */
MUST_CHECK struct error *launch_init(struct launch *launch, const struct supervisor *supervisor,
				     const struct launch_options *options);
/* Ends the command as launch_end() does. */
void launch_deinit(struct launch *launch);
#define AUTO_LAUNCH AUTO(launch_deinit)

/* Lets the command run, and returns after its exec. If that fails, `status` is 126 or 127. */
MUST_CHECK struct error *launch_release(struct launch *launch);

/*
 * The same, but calls `at_exec` when the program is loaded and has not run an instruction. If that
 * fails, the command is killed.
 */
MUST_CHECK struct error *launch_release_through(struct launch *launch,
						struct error *(*at_exec)(const void *context,
									 pid_t pid),
						const void *context);

/* Says whether the command has ended, without waiting. Call it after SIGCHLD. */
bool launch_has_ended(struct launch *launch);

/*
 * Whether a signal ends the measurement. SIGQUIT does not if the command has a handler for it, as
 * Java has for printing its threads: the signal is passed on, and the command decides.
 */
bool launch_must_stop_at(struct launch *launch, struct received_signal received);

/* Passes a signal for which signal_asks_to_stop() holds on, unless the command has had it. */
void launch_forward(struct launch *launch, struct received_signal received);

/* Tells the command to end because measuring is over. Dying of that counts as status 0. */
void launch_dismiss(struct launch *launch);

/*
 * Waits up to `timeout_ms` (-1: for ever) and says whether the command has ended. A request to
 * stop that arrives meanwhile is the user's second, and kills it.
 */
bool launch_wait(struct launch *launch, int timeout_ms);

/* Sends SIGTERM if the command is still there, and waits for it. */
void launch_end(struct launch *launch);
