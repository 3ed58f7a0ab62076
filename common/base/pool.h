/*
 * Threads that stay, to run numbered tasks which one owner hands out in rising order. A thread is
 * started only when tasks wait for one, and the owner runs tasks too while it waits. So a pool that
 * has little to do costs nothing, and one that cannot start a thread is only slower.
 */
#pragma once

#include "common/base/error.h"

/* `worker` is below the number of workers, and no two running calls have the same one. */
typedef struct error *pool_task(void *context, size_t index, unsigned int worker);

struct pool;

/* The owner is worker 0, and counts as one of `workers`. */
MUST_CHECK struct error *pool_create(unsigned int workers, pool_task *task, void *context,
				     struct pool **ret);
/* Waits for the tasks that are running. The others never run. */
void pool_destroy(struct pool *pool);
DEFINE_AUTO_DESTROY(pool)

/* Lets all tasks below `end` start, and returns at once. */
void pool_submit(struct pool *pool, size_t end);

/*
 * The same, but returns when they have finished. After an error none is running, and those that
 * were submitted but had not started are skipped.
 */
MUST_CHECK struct error *pool_wait(struct pool *pool, size_t end);
