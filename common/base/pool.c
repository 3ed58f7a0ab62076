#include "common/base/pool.h"

#include <pthread.h>

#define NO_TASK SIZE_MAX

struct worker {
	struct pool *pool;
	pthread_t thread;
	size_t running;
};

struct pool {
	pool_task *task;
	void *context;

	/* Guards the rest. */
	pthread_mutex_t lock;
	pthread_cond_t has_work, has_finished;
	/* Tasks below `next` have been started, and those up to `submitted` wait. */
	size_t next, submitted;
	struct error *error;
	bool stopping;
	/* The owner waits for the tasks below this, or it is 0. */
	size_t awaited;
	unsigned int limit, started, idle;
	struct worker workers[];
};

struct error *pool_create(unsigned int workers, pool_task *task, void *context, struct pool **ret)
{
	workers = MAX(workers, 1);
	struct pool *pool = *ret = malloc(sizeof(*pool) + workers * sizeof(*pool->workers));
	TRY_ALLOC(pool);
	*pool = (struct pool){ .task = task,
			       .context = context,
			       .lock = PTHREAD_MUTEX_INITIALIZER,
			       .has_work = PTHREAD_COND_INITIALIZER,
			       .has_finished = PTHREAD_COND_INITIALIZER,
			       .limit = workers,
			       .started = 1 };
	for (unsigned int i = 0; i < workers; i++)
		pool->workers[i] = (struct worker){ .pool = pool, .running = NO_TASK };
	return NULL;
}

void pool_destroy(struct pool *pool)
{
	if (!pool)
		return;
	pthread_mutex_lock(&pool->lock);
	pool->stopping = true;
	pthread_cond_broadcast(&pool->has_work);
	pthread_mutex_unlock(&pool->lock);
	for (unsigned int i = 1; i < pool->started; i++)
		pthread_join(pool->workers[i].thread, NULL);
	error_destroy(pool->error);
	free(pool);
}

/* From here on the lock is held, except while a task runs. */

static bool has_finished(const struct pool *pool, size_t end)
{
	end = pool->error ? pool->submitted : end;
	for (unsigned int i = 0; i < pool->started; i++) {
		if (pool->workers[i].running < end)
			return false;
	}
	return pool->error || pool->next >= end;
}

static bool has_waiting_task(const struct pool *pool)
{
	return pool->next < pool->submitted && !pool->error;
}

static void run_next(struct pool *pool, struct worker *worker)
{
	size_t index = worker->running = pool->next++;
	pthread_mutex_unlock(&pool->lock);
	struct error *err = pool->task(pool->context, index, worker - pool->workers);
	pthread_mutex_lock(&pool->lock);
	worker->running = NO_TASK;
	pool->error = error_first(pool->error, err);
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct pool *pool = worker->pool;
	pthread_mutex_lock(&pool->lock);
	while (!pool->stopping) {
		if (!has_waiting_task(pool)) {
			pthread_cond_wait(&pool->has_work, &pool->lock);
			continue;
		}
		pool->idle--;
		run_next(pool, worker);
		pool->idle++;
		if (pool->awaited && has_finished(pool, pool->awaited))
			pthread_cond_signal(&pool->has_finished);
	}
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

/* Finds threads for the tasks that wait, but for those that the owner is about to take. */
static void submit(struct pool *pool, size_t end, size_t owners_share)
{
	if (end <= pool->submitted)
		return;
	size_t added = end - pool->submitted - owners_share;
	pool->submitted = end;
	for (size_t i = 0; i < MIN(added, pool->idle); i++)
		pthread_cond_signal(&pool->has_work);
	while (pool->started < pool->limit && end - pool->next - owners_share > pool->idle) {
		struct worker *worker = &pool->workers[pool->started];
		if (pthread_create(&worker->thread, NULL, work, worker) != 0) {
			pool->limit = pool->started;
			break;
		}
		pool->started++;
		pool->idle++;
	}
}

void pool_submit(struct pool *pool, size_t end)
{
	pthread_mutex_lock(&pool->lock);
	submit(pool, end, 0);
	pthread_mutex_unlock(&pool->lock);
}

struct error *pool_wait(struct pool *pool, size_t end)
{
	pthread_mutex_lock(&pool->lock);
	submit(pool, end, 1);
	pool->awaited = end;
	while (!has_finished(pool, end)) {
		if (has_waiting_task(pool))
			run_next(pool, &pool->workers[0]);
		else
			pthread_cond_wait(&pool->has_finished, &pool->lock);
	}
	pool->awaited = 0;
	struct error *err = take_ptr(&pool->error);
	if (err)
		pool->next = pool->submitted;
	pthread_mutex_unlock(&pool->lock);
	return err;
}
