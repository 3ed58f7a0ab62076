/* lab_threads: spins in a thread on each of two CPUs. `lab_threads count` counts in `tally`. */
#include <pthread.h>
#include <sched.h>

#include "tests/workloads/spin.h"

volatile struct tally {
	long steps;
	/* On a page of its own, since an emulator is slow on a page that is watched. */
	char gap[8192];
	long rounds;
} tally __attribute__((aligned(64)));

static DISTINCT void count(volatile struct tally *counts)
{
	for (int round = 0; round < 20; round++) {
		for (int i = 0; i < 1000000; i++)
			counts->steps++;
		counts->rounds = round;
	}
}

static void *spin_on_cpu(void *is_second)
{
	cpu_set_t cpus;
	CPU_ZERO(&cpus);
	CPU_SET(is_second != NULL, &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	spin_ms(300);
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc > 1) {
		count(&tally);
		return 0;
	}
	pthread_t thread;
	if (pthread_create(&thread, NULL, spin_on_cpu, argv))
		return 1;
	spin_on_cpu(NULL);
	return pthread_join(thread, NULL);
}
