/*
 * turnover processes|threads COUNT: starts that many tasks in turn, each of which runs in
 * short_task for 0.4 ms, and then runs in long_task for twice as long as all of them together.
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/workloads/spin.h"

#define TASK_US 400

static DISTINCT void *short_task(void *argument)
{
	for (uint64_t end_us = thread_time_us() + TASK_US; thread_time_us() < end_us;) {
		for (unsigned int i = 0; i < 40000; i++)
			__asm__ volatile("" : "+r"(i));
	}
	return argument;
}

static DISTINCT void long_task(uint64_t milliseconds)
{
	spin_ms(milliseconds);
}

static int run_process(void)
{
	pid_t pid = fork();
	if (pid == 0)
		_exit(short_task(NULL) != NULL);
	return pid < 0 || waitpid(pid, NULL, 0) < 0;
}

static int run_thread(void)
{
	pthread_t thread;
	return pthread_create(&thread, NULL, short_task, NULL) || pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	uint64_t count = strtoull(argv[2], NULL, 10);
	for (uint64_t i = 0; i < count; i++) {
		if (strcmp(argv[1], "threads") == 0 ? run_thread() : run_process())
			return 1;
	}
	long_task(2 * count * TASK_US / 1000);
	return 0;
}
