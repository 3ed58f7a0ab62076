/*
 * faults PAGES [THREADS [wait]]: touches that many pages, and thread N of THREADS touches N times
 * as many. With `wait` the threads start, say "ready", and wait for a byte of input.
 */
#include <pthread.h>
#include <stdio.h>

#include "tests/workloads/touch.h"

#define THREAD_LIMIT 64

static pthread_barrier_t start;

static void *work(void *pages)
{
	pthread_barrier_wait(&start);
	touch_pages((size_t)pages);
	return NULL;
}

int main(int argc, char **argv)
{
	size_t pages = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
	size_t count = argc > 2 ? strtoul(argv[2], NULL, 10) % THREAD_LIMIT : 0;
	pthread_t threads[THREAD_LIMIT];
	pthread_barrier_init(&start, NULL, count + 1);
	for (size_t i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, work, (void *)((i + 1) * pages));
	if (argc > 3 && (puts("ready") < 0 || fflush(stdout) != 0 || getchar() == EOF))
		return 1;
	work((void *)pages);
	for (size_t i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
