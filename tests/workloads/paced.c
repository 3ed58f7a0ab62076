/*
 * paced PERIOD_US MILLISECONDS: a busy loop that is paced by the clock, as a game or a control loop
 * is. It spends the first quarter of each period in one function, and the rest in another.
 */
#include <stdlib.h>

#include "tests/workloads/spin.h"

static inline __attribute__((always_inline)) uint64_t now_us(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

static inline __attribute__((always_inline)) void spin_briefly(void)
{
	for (unsigned int i = 0; i < 4000; i++)
		__asm__ volatile("" : "+r"(i));
}

static DISTINCT void first_quarter(uint64_t period_us)
{
	while (now_us() % period_us < period_us / 4)
		spin_briefly();
}

static DISTINCT void the_rest(uint64_t period_us)
{
	while (now_us() % period_us >= period_us / 4)
		spin_briefly();
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	uint64_t period_us = strtoull(argv[1], NULL, 10);
	for (uint64_t end_us = strtoull(argv[2], NULL, 10) * 1000; thread_time_us() < end_us;) {
		first_quarter(period_us);
		the_rest(period_us);
	}
	return 0;
}
