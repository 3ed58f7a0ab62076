/*
 * crowd THREADS: starts that many threads, prints a line, and waits for one or for the end of its
 * input. Then each thread takes exactly 5 page faults in fault_pages.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/workloads/spin.h"
#include "tests/workloads/touch.h"

#define MAX_THREADS 4096

static DISTINCT __attribute__((flatten)) void fault_pages(void)
{
	touch_pages(5);
}

static void *run_worker(void *barrier)
{
	pthread_barrier_wait(barrier);
	fault_pages();
	return NULL;
}

int main(int argc, char **argv)
{
	static pthread_t threads[MAX_THREADS];
	size_t count = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
	pthread_barrier_t barrier;
	pthread_attr_t small_stack;
	if (count > MAX_THREADS || pthread_barrier_init(&barrier, NULL, count + 1) ||
	    pthread_attr_init(&small_stack) || pthread_attr_setstacksize(&small_stack, 256 << 10))
		return 2;
	for (size_t i = 0; i < count; i++) {
		if (pthread_create(&threads[i], &small_stack, run_worker, &barrier) != 0)
			return 1;
	}
	puts("waiting");
	fflush(stdout);
	getchar();
	pthread_barrier_wait(&barrier);
	for (size_t i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
