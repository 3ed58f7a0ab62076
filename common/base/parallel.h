/* Spreads independent pieces of work over the CPUs that this process may use. */
#pragma once

#include "common/base/pool.h"

#define PARALLEL_MAX_WORKERS 16

/* How many CPUs this process may use. */
unsigned int parallel_cpus(void);
/* How many workers are worth having for a short job: from 1 to PARALLEL_MAX_WORKERS. */
unsigned int parallel_workers(void);

/*
 * Calls `task` for each index below `count`, on at most `workers` threads, the caller's among
 * them. Indices are handed out in rising order. The first error ends the work and is returned.
 */
MUST_CHECK struct error *parallel_for(size_t count, unsigned int workers, pool_task *task,
				      void *context);
