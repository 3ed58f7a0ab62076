/*
 * Asks a running JVM to write its perf map, as `jcmd PID Compiler.perfmap` does: a file and SIGQUIT
 * make it open a socket, and the request goes there. To any other program that signal is fatal, and
 * a JVM that does not expect it prints all its threads. So it goes only to a process whose counters
 * show that it is a JVM, has finished starting, and takes requests. No step waits for the JVM.
 */
#pragma once

#include <sys/types.h>

#include "common/base/error.h"

enum jvm_stage {
	/* It is not known yet whether the process is a JVM that can be asked. */
	JVM_UNKNOWN,
	JVM_SIGNALLED,
	JVM_LISTENING,
	JVM_ASKED,
	JVM_GIVEN_UP,
};

/* Set the members down to `socket_fd`, which starts as -1, and leave the rest zeroed. */
struct jvm_request {
	/* The process's number here, and as it sees it; its user; and its own /tmp, borrowed. */
	uint32_t pid, own_pid;
	uid_t owner;
	int tmp_fd;
	int socket_fd;

	enum jvm_stage stage;
	bool made_trigger;
};

void jvm_request_deinit(struct jvm_request *request);

/*
 * Takes a request as far as it can go at once, beginning one if none is under way. `ret_written`
 * says that the JVM has just finished writing its map. Only a shortage is an error.
 */
MUST_CHECK struct error *jvm_request_advance(struct jvm_request *request, bool *ret_written);

static inline bool jvm_request_is_under_way(const struct jvm_request *request)
{
	return request->stage == JVM_SIGNALLED || request->stage == JVM_ASKED;
}
