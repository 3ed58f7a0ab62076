/* Turns the kernel's bare errno values into a cause, and the command that removes it. */
#pragma once

#include <errno.h>

#include "record/grammar/event.h"
#include "record/pmu/open.h"

/* For a failed event_open() of the event's attr. May open events to find the feature at fault. */
ERROR_RESULT struct error *event_explain_refusal(const struct event *event,
						 struct event_scope scope, int errnum);

/* Why this process may not open even the plainest event on a scope. NULL if it may. */
MUST_CHECK struct error *scope_check(struct event_scope scope);

/* Why there is no core PMU, in one line, and how to get one. */
struct missing_pmu {
	char cause[96];
	const char *remedy;
};

struct missing_pmu missing_pmu_explain(void);

/* Whether the kernel, or a container around it, refused for want of permission. */
static inline bool is_permission_errno(int errnum)
{
	return errnum == EACCES || errnum == EPERM;
}

/* The command that lets every user do what `level`, a constant, allows. */
#define PARANOID_COMMAND(level) "sudo sysctl kernel.perf_event_paranoid=" #level
