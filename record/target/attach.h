/*
 * Opens inherited events on every thread of a running process exactly once, without stopping it.
 * A thread that starts meanwhile may have inherited all of them, some or none: opening them on it
 * could count it twice, and not doing so could miss it. sentinel.h tells these cases apart.
 */
#pragma once

#include "common/base/error.h"

struct attach_actions {
	/* Opens all the events on a thread. One that has exited is no error. */
	struct error *(*open)(void *context, uint32_t tid);
	/* Closes them again, which also takes them from every thread that inherited them. */
	void (*close)(void *context, uint32_t tid);
	void *context;
};

/* Adds the number of threads that it could not be sure of in good time to `uncertain`. */
MUST_CHECK struct error *attach_process(uint32_t pid, const struct attach_actions *actions,
					size_t *uncertain);
