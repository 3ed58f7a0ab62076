/*
 * interruption STACK_BYTES: what one sample costs the thread that it interrupts. A loop does
 * nothing but read the clock, so every long gap between two readings is an interruption. At some
 * thousand samples a second nearly all of them are samples, and their median, which this prints in
 * microseconds, is not moved by the few others.
 */
#include <alloca.h>

#include "common/base/clock.h"

#define LOOP_NS 1000000000
/* Many times longer than a reading takes, and shorter than any interrupt. */
#define SHORTEST_GAP_NS 1000
#define MOST_GAPS 100000

static int compare_gaps(const void *a, const void *b)
{
	uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
	return (first > second) - (first < second);
}

static __attribute__((noinline)) size_t collect_gaps(uint64_t *gaps)
{
	size_t count = 0;
	uint64_t previous = clock_now_ns(CLOCK_MONOTONIC);
	for (uint64_t end = previous + LOOP_NS; previous < end && count < MOST_GAPS;) {
		uint64_t now = clock_now_ns(CLOCK_MONOTONIC);
		if (now - previous >= SHORTEST_GAP_NS)
			gaps[count++] = now - previous;
		previous = now;
	}
	return count;
}

int main(int argc, char **argv)
{
	static uint64_t gaps[MOST_GAPS];
	/* Touched first, so that their page faults are not taken for interruptions. */
	memset(gaps, 1, sizeof(gaps));
	size_t depth = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
	char *stack = memset(alloca(depth + 1), 1, depth + 1);
	__asm__ volatile("" : : "r"(stack) : "memory");

	size_t count = collect_gaps(gaps);
	qsort(gaps, count, sizeof(*gaps), compare_gaps);
	uint64_t median_ns = count ? gaps[count / 2] : 0;
	printf("%.2f\n", (double)median_ns / 1000);
	return 0;
}
