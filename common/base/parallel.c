#include "common/base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

struct job {
	parallel_task *task;
	void *context;
	size_t count;
	atomic_size_t next;
};

struct worker {
	struct job *job;
	unsigned int number;
	pthread_t thread;
	struct error *err;
};

unsigned int parallel_workers(void)
{
	cpu_set_t allowed;
	/* The call fails only when the machine has more CPUs than the set can hold. */
	if (sched_getaffinity(0, sizeof(allowed), &allowed) < 0)
		return PARALLEL_MAX_WORKERS;
	return MIN(CPU_COUNT(&allowed), PARALLEL_MAX_WORKERS);
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct job *job = worker->job;
	for (size_t index; (index = atomic_fetch_add(&job->next, 1)) < job->count;) {
		worker->err = job->task(job->context, index, worker->number);
		if (worker->err)
			atomic_store(&job->next, job->count);
	}
	return NULL;
}

struct error *parallel_for(size_t count, unsigned int workers, parallel_task *task, void *context)
{
	struct job job = { .task = task, .context = context, .count = count };
	struct worker team[PARALLEL_MAX_WORKERS] = { { .job = &job } };
	unsigned int started = 1;
	/* A thread that cannot start only leaves more for the others. */
	for (; started < workers && started < count && started < PARALLEL_MAX_WORKERS; started++) {
		team[started] = (struct worker){ .job = &job, .number = started };
		if (pthread_create(&team[started].thread, NULL, work, &team[started]) != 0)
			break;
	}
	work(&team[0]);
	struct error *err = team[0].err;
	for (unsigned int i = 1; i < started; i++) {
		pthread_join(team[i].thread, NULL);
		err = error_first(err, team[i].err);
	}
	return err;
}
