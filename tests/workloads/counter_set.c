/*
 * counter_set EVENTS: takes a counter set through its states, and prints a line of JSON after each
 * step. A unit of work is 100 page faults and ten million instructions.
 */
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/wait.h>

#include "record/region/pmrec.h"
#include "tests/workloads/cycle_loop.h"
#include "tests/workloads/touch.h"

#define CAPACITY 16

static void work(uint64_t units)
{
	touch_pages(units * 100);
	execute_instructions(units * 10000000);
}

static void show(struct pmrec_counters *counters, const char *step)
{
	struct pmrec_count counts[CAPACITY];
	int status = pmrec_counters_read(counters, counts, CAPACITY);
	printf("{\"step\": \"%s\", \"errno\": %d", step, status ? errno : 0);
	for (size_t i = 0; !status && i < pmrec_counters_size(counters); i++)
		printf(", \"%s\": {\"value\": %" PRIu64 ", \"running\": %f, \"flags\": %" PRIu64
		       "}",
		       pmrec_counters_name(counters, i), counts[i].value, counts[i].running,
		       counts[i].flags);
	puts("}");
	fflush(stdout);
}

static void *from_another_thread(void *counters)
{
	work(3);
	show(counters, "thread");
	return NULL;
}

/* Does one unit on the first CPU and one on the last. */
static void wander(void)
{
	cpu_set_t allowed, one;
	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (int last = 0; last < 2; last++) {
		int cpu = last ? CPU_SETSIZE - 1 : 0;
		while (!CPU_ISSET(cpu, &allowed))
			cpu += last ? -1 : 1;
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		sched_setaffinity(0, sizeof(one), &one);
		work(1);
	}
}

static void freeze_twice(struct pmrec_counters *counters)
{
	pmrec_counters_freeze(counters);
	pmrec_counters_freeze(counters);
	pmrec_counters_unfreeze(counters);
	work(2);
	show(counters, "frozen");
	pmrec_counters_unfreeze(counters);
	if (pmrec_counters_unfreeze(counters) == 0 || errno != EINVAL)
		exit(1);
}

static void share(struct pmrec_counters *counters)
{
	if (fork() == 0) {
		show(counters, "child");
		pmrec_counters_destroy(counters);
		_exit(0);
	}
	int status;
	if (wait(&status) < 0 || status != 0)
		exit(1);
	pmrec_counters_start(counters);
	pthread_t thread;
	pthread_create(&thread, NULL, from_another_thread, counters);
	pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	char error[200];
	struct pmrec_counters *counters =
		pmrec_counters_create(argv[argc - 1], error, sizeof(error));
	if (!counters) {
		fprintf(stderr, "errno %d: %s\n", errno, error);
		return 3;
	}
	work(1);
	show(counters, "created");
	pmrec_counters_start(counters);
	work(2);
	show(counters, "started");
	freeze_twice(counters);
	work(1);
	show(counters, "unfrozen");
	pmrec_counters_reset(counters);
	wander();
	show(counters, "reset");
	pmrec_counters_stop(counters);
	work(1);
	show(counters, "stopped");
	share(counters);
	pmrec_counters_destroy(counters);
	return 0;
}
