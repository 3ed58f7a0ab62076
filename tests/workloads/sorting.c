/*
 * sorting ROUNDS: a short program for tests that follow its whole path, on any architecture. Each
 * round calls fill() and check() once, descend() ten times, and leaves that by longjmp().
 */
#include <setjmp.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/workloads/spin.h"

#define COUNT 16

static jmp_buf target;
static volatile int sink;

static DISTINCT void fill(int *numbers, int seed)
{
	for (int i = 0; i < COUNT; i++)
		numbers[i] = seed = (seed * 75 + 74) % 65537;
}

static DISTINCT int compare(const void *left, const void *right)
{
	return *(const int *)left - *(const int *)right;
}

static DISTINCT void check(const int *numbers)
{
	for (int i = 1; i < COUNT; i++) {
		if (numbers[i] % 3 == 0)
			sink++;
	}
	sink += getppid();
}

static DISTINCT void descend(int depth)
{
	if (depth > 1)
		descend(depth - 1);
	else if (depth == 1)
		longjmp(target, 1);
	sink++;
}

static DISTINCT void one_round(int seed)
{
	int numbers[COUNT];
	fill(numbers, seed);
	qsort(numbers, COUNT, sizeof(*numbers), compare);
	if (!setjmp(target))
		descend(10);
	check(numbers);
}

int main(int argc, char **argv)
{
	for (int round = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1; round > 0; round--)
		one_round(round);
	return 0;
}
