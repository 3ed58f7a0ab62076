/* Spreads independent pieces of work over the CPUs that this process may use. */
#pragma once

#include "common/base/error.h"

#define PARALLEL_MAX_WORKERS 16

/* How many workers are worth having: from 1 to PARALLEL_MAX_WORKERS. */
unsigned int parallel_workers(void);

/* `worker` is below the number of workers, and no two running calls have the same one. */
typedef struct error *parallel_task(void *context, size_t index, unsigned int worker);

/*
 * Calls `task` for each index below `count`, on at most `workers` threads, the caller's among
 * them. Indices are handed out in rising order. The first error ends the work and is returned.
 */
MUST_CHECK struct error *parallel_for(size_t count, unsigned int workers, parallel_task *task,
				      void *context);
