/* The perf_event_open system call. Needs libc only. */
#pragma once

#include <sys/types.h>

#include "common/base/perf_abi.h"

/* What one descriptor measures. */
struct event_scope {
	/* A thread, 0 for the caller, or -1 for all that runs on `cpu`. */
	pid_t pid;
	/* -1 for whichever CPU the thread is on. */
	int cpu;
	/* `pid` is a descriptor of a cgroup's folder. */
	bool cgroup;
};

/* A close-on-exec descriptor, or -1 with errno set. `group_fd` is -1 for a leader. */
int event_open(const struct perf_attr *attr, struct event_scope scope, int group_fd);
