#include "common/base/parallel.h"

#include <sched.h>

unsigned int parallel_cpus(void)
{
	cpu_set_t allowed;
	/* The call fails only when the machine has more CPUs than the set can hold. */
	return sched_getaffinity(0, sizeof(allowed), &allowed) < 0 ? CPU_SETSIZE
								   : CPU_COUNT(&allowed);
}

unsigned int parallel_workers(void)
{
	unsigned int cpus = parallel_cpus();
	return MIN(cpus, PARALLEL_MAX_WORKERS);
}

struct error *parallel_for(size_t count, unsigned int workers, pool_task *task, void *context)
{
	AUTO_DESTROY(pool) struct pool *pool = NULL;
	TRY(pool_create(MIN(workers, PARALLEL_MAX_WORKERS), task, context, &pool));
	return pool_wait(pool, count);
}
