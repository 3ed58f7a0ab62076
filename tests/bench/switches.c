/*
 * switches SECONDS RATE: two threads on one CPU hand a byte back and forth, RATE times in a second
 * as far as the machine allows. Prints how often they blocked, and the seconds that it took.
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/resource.h>

#include "common/base/clock.h"

static int pipes[2][2];
static uint64_t start_ns, interval_ns, turns;

static void *play(void *argument)
{
	uintptr_t player = (uintptr_t)argument;
	/* A thread of this policy does not preempt its waker, so that each turn is one switch. */
	sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 });
	char byte = 0;
	for (uint64_t turn = player; turn < turns; turn += 2) {
		if (turn && read(pipes[player][0], &byte, 1) != 1)
			exit(1);
		while (clock_now_ns(CLOCK_MONOTONIC) < start_ns + turn * interval_ns)
			continue;
		if (write(pipes[!player][1], &byte, 1) != 1)
			exit(1);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc != 3 || pipe(pipes[0]) || pipe(pipes[1]))
		return 1;
	uint64_t rate = strtoull(argv[2], NULL, 10);
	turns = strtoull(argv[1], NULL, 10) * rate;
	interval_ns = NS_PER_SECOND / rate;
	cpu_set_t cpus;
	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	start_ns = clock_now_ns(CLOCK_MONOTONIC);
	pthread_t other;
	if (sched_setaffinity(0, sizeof(cpus), &cpus) ||
	    pthread_create(&other, NULL, play, (void *)1))
		return 1;
	play(NULL);
	pthread_join(other, NULL);
	struct rusage usage;
	getrusage(RUSAGE_SELF, &usage);
	printf("%ld %f\n", usage.ru_nvcsw,
	       (double)(clock_now_ns(CLOCK_MONOTONIC) - start_ns) / NS_PER_SECOND);
	return 0;
}
