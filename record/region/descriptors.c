#include "record/region/descriptors.h"

#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/resource.h>

#include "record/region/generation.h"

/* A fork copies the table up to its highest descriptor, so a range starts here at the latest. */
#define LATEST_START 4096

/*
 * The generation of the process in which a thread is changing the limit, or 0. Unlike a mutex, this
 * lock is not left taken in a child that another thread forks meanwhile.
 */
static _Atomic uint64_t limit_holder;

static void lock_limit(void)
{
	uint64_t own = process_generation();
	/* A short sleep, since yielding would starve a holder of lower priority. */
	while (atomic_exchange(&limit_holder, own) == own)
		usleep(1);
}

static int copy_into_range(int fd, rlim_t soft_limit)
{
	rlim_t size = soft_limit / 4, start = MIN(soft_limit - size, LATEST_START);
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, (int)start);
	if (copy >= 0 && (rlim_t)copy >= start + size)
		close_at(&copy);
	return copy;
}

static int copy_above_limit(int fd, struct rlimit limit)
{
	struct rlimit raised = { limit.rlim_max, limit.rlim_max }, meanwhile;
	if (limit.rlim_cur >= limit.rlim_max || prlimit(0, RLIMIT_NOFILE, &raised, &limit) < 0)
		return -1;
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, (int)limit.rlim_cur);
	/* A limit that the program has set in the meantime stands. */
	if (prlimit(0, RLIMIT_NOFILE, &limit, &meanwhile) == 0 &&
	    meanwhile.rlim_cur != raised.rlim_cur)
		setrlimit(RLIMIT_NOFILE, &meanwhile);
	return copy;
}

static int copy_aside(int fd)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
		return -1;
	bool prefers_above = limit.rlim_cur <= LATEST_START;
	int copy = prefers_above ? copy_above_limit(fd, limit) : -1;
	if (copy < 0)
		copy = copy_into_range(fd, limit.rlim_cur);
	return copy < 0 && !prefers_above ? copy_above_limit(fd, limit) : copy;
}

static int replace(int fd, int copy)
{
	if (copy >= 0)
		close(fd);
	return copy;
}

int descriptor_move_high(int fd)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
		return -1;
	return replace(fd, copy_into_range(fd, limit.rlim_cur));
}

int descriptor_move_aside(int fd)
{
	lock_limit();
	int copy = copy_aside(fd);
	limit_holder = 0;
	return replace(fd, copy);
}
