/*
 * What pmrec changes about its own process in order to watch another: signals arrive through a
 * descriptor, so that there are no handlers, and the limits on descriptors and locked memory are
 * raised as far as allowed. A command that is launched gets the original state back.
 */
#pragma once

#include <signal.h>
#include <sys/resource.h>

#include "common/base/error.h"

struct supervisor {
	/* Readable when a signal that asks to stop, SIGCHLD, SIGUSR1 or SIGUSR2 has arrived. */
	int signal_fd;
	sigset_t original_mask;
	struct sigaction original_child_action;
	struct rlimit original_files;
	struct rlimit original_locked_memory;
};

struct received_signal {
	/* 0 if none is waiting. */
	int number;
	/* It came from the terminal, which sends it to the command as well. */
	bool from_terminal;
};

/*
 * Call it before starting any thread. The signals stay blocked for good, as do SIGPIPE and
 * SIGXFSZ, so that a failed write is an error like any other.
 */
MUST_CHECK struct error *supervisor_init(struct supervisor *supervisor);
/* Does nothing to a zeroed supervisor. */
void supervisor_deinit(struct supervisor *supervisor);
#define AUTO_SUPERVISOR AUTO(supervisor_deinit)

/* Puts the original state back, in a child between fork and exec. */
void supervisor_restore(const struct supervisor *supervisor);

/* Waits up to `timeout_ms` for a signal: 0 not at all, -1 for ever. */
struct received_signal supervisor_next_signal(const struct supervisor *supervisor, int timeout_ms);

/* The last two come from a time limit, such as a batch system's. */
static inline bool signal_asks_to_stop(int number)
{
	return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT ||
	       number == SIGALRM || number == SIGXCPU;
}
