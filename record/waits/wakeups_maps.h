/* The values of the maps that wakeups.c fills for wakeups.bpf.c. */
#pragma once

#include <linux/types.h>

struct wakeup_settings {
	/* The inode of pmrec's PID namespace, or 0 for the machine's first. */
	__u64 pid_namespace;
};

/* A thread that is being recorded. */
struct watched_thread {
	/* On CLOCK_MONOTONIC; 0 once it has been woken. */
	__u64 blocked_since_ns;
	/* The stack where it blocked was kept, so its waker's is wanted too. */
	__u64 has_stack;
};
