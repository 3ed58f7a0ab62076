#include "record/pmu/open.h"

#include <sys/syscall.h>

int event_open(const struct perf_attr *attr, struct event_scope scope, int group_fd)
{
	/* A copy, because the kernel overwrites the size of an attr that it finds too large. */
	struct perf_attr copy = *attr;
	copy.size = sizeof(copy);
	unsigned long flags = PERF_FLAG_FD_CLOEXEC | (scope.cgroup ? PERF_FLAG_PID_CGROUP : 0);
	return (int)syscall(SYS_perf_event_open, &copy, scope.pid, scope.cpu, group_fd, flags);
}
