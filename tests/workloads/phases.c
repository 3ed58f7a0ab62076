/*
 * phases STEP...: does each step in turn.
 *   early=MS, middle=MS, late=MS   spins in the function of that name
 *   sleep=MS                       blocks in take_a_nap
 *   threads=N                      starts N threads that each run for half a millisecond
 *   maps=N                         maps and unmaps a page of code N times
 *   wait                           prints a line, and waits for one or for the end of its input
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/workloads/spin.h"

static DISTINCT void early(uint64_t milliseconds)
{
	spin_ms(milliseconds);
}

static DISTINCT void middle(uint64_t milliseconds)
{
	spin_ms(milliseconds);
}

static DISTINCT void late(uint64_t milliseconds)
{
	spin_ms(milliseconds);
}

static DISTINCT void take_a_nap(uint64_t milliseconds)
{
	if (usleep(milliseconds * 1000) != 0)
		exit(1);
}

static void *run_briefly(void *argument)
{
	for (uint64_t end_us = thread_time_us() + 500; thread_time_us() < end_us;) {
		for (unsigned int i = 0; i < 20000; i++)
			__asm__ volatile("" : "+r"(i));
	}
	return argument;
}

static void start_threads(uint64_t count)
{
	for (pthread_t thread; count--;) {
		if (pthread_create(&thread, NULL, run_briefly, NULL) || pthread_join(thread, NULL))
			exit(1);
	}
}

static void map_code(uint64_t count)
{
	while (count--)
		munmap(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
}

static void wait_for_line(uint64_t unused)
{
	(void)unused;
	puts("waiting");
	fflush(stdout);
	getchar();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(uint64_t amount);
	} steps[] = {
		{ "early=", early },	  { "middle=", middle },	 { "late=", late },
		{ "sleep=", take_a_nap }, { "threads=", start_threads },

		{ "maps=", map_code },	  { "wait", wait_for_line },
	};
	for (int i = 1; i < argc; i++) {
		for (size_t step = 0; step < sizeof(steps) / sizeof(steps[0]); step++) {
			size_t length = strlen(steps[step].name);
			if (strncmp(argv[i], steps[step].name, length) == 0)
				steps[step].run(strtoull(argv[i] + length, NULL, 10));
		}
	}
	return 0;
}
