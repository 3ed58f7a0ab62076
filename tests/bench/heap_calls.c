/*
 * Prints the nanoseconds that a preloaded library adds to a malloc and a free: heap_calls COUNT
 * STACK_BYTES. Rounds that call it take turns with rounds that call glibc directly, and the best of
 * each kind counts, since whatever else the machine does only adds to a round.
 */
#include <alloca.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define ROUNDS 200
#define HELD_BLOCKS 4

static double cpu_time_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

// NOLINTBEGIN(bugprone-reserved-identifier): these are glibc's own names for the two
void *__libc_malloc(size_t size);
void __libc_free(void *block);
// NOLINTEND(bugprone-reserved-identifier)

#define TIME_OF_PAIR(allocate, release, count)                             \
	({                                                                 \
		void *volatile blocks[HELD_BLOCKS];                        \
		double start_ns = cpu_time_ns();                           \
		for (long done = 0; done < (count); done += HELD_BLOCKS) { \
			for (int i = 0; i < HELD_BLOCKS; i++)              \
				blocks[i] = allocate(8);                   \
			for (int i = 0; i < HELD_BLOCKS; i++)              \
				release(blocks[i]);                        \
		}                                                          \
		(cpu_time_ns() - start_ns) / (double)(count);              \
	})

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	long count = strtol(argv[1], NULL, 10);
	size_t stack_size = strtoul(argv[2], NULL, 10);
	void *volatile deep = memset(alloca(stack_size), 1, stack_size);
	/* A block of this heap has been sampled, as in any real program, so each free looks closer.
	 */
	void *volatile kept[1024];
	for (int i = 0; i < 1024; i++)
		kept[i] = malloc(16384);
	double direct_ns = 1e18, preloaded_ns = 1e18;
	for (int round = 0; round < ROUNDS; round++) {
		direct_ns = fmin(direct_ns, TIME_OF_PAIR(__libc_malloc, __libc_free, count));
		preloaded_ns = fmin(preloaded_ns, TIME_OF_PAIR(malloc, free, count));
		/* The recorder catches up. */
		usleep(2000);
	}
	printf("%.3f\n", preloaded_ns - direct_ns);
	return !deep || !kept[0];
}
