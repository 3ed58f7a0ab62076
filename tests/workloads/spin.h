/* Burns a known amount of CPU time in the calling function, however loaded the machine is. */
#pragma once

#include <stdint.h>
#include <time.h>

/* Keeps a function whole and under its own name. */
#if defined(__clang__)
#define DISTINCT __attribute__((noinline, used))
#else
#define DISTINCT __attribute__((noipa, used))
#endif

static inline __attribute__((always_inline)) uint64_t thread_time_us(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

static inline __attribute__((always_inline)) void spin_ms(uint64_t milliseconds)
{
	uint64_t end_us = thread_time_us() + milliseconds * 1000;
	do {
		for (unsigned int i = 0; i < 400000; i++)
			__asm__ volatile("" : "+r"(i));
	} while (thread_time_us() < end_us);
}
