/*
 * Leaves functions in every way there is, a known number of times, for tests that follow its path.
 *
 *	control_flow [ROUNDS]		everything
 *	control_flow plain ROUNDS	only what stays within this file and the C library
 */
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KEPT extern "C" __attribute__((noipa))

static volatile int sink;
static jmp_buf jump_target;
static sigjmp_buf fault_target;

/* Every function that does more after a call has this there, so that the call is no tail call. */
static inline void work(int rounds)
{
	for (int i = 0; i < rounds; i++)
		sink = sink + 1;
}

KEPT void leaf(int rounds)
{
	work(rounds);
}

KEPT void slow(int rounds)
{
	work(rounds);
}

KEPT void tail_second(void)
{
	work(3);
	leaf(5);
}

KEPT void tail_first(void)
{
	work(3);
	tail_second();
}

KEPT void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	work(1);
}

KEPT int compare(const void *left, const void *right)
{
	return *(const int *)left - *(const int *)right;
}

KEPT void sort_numbers(void)
{
	int numbers[16];
	for (int i = 0; i < 16; i++)
		numbers[i] = i * 7 % 16;
	qsort(numbers, 16, sizeof(*numbers), compare);
	work(1);
}

KEPT void jump_out(int depth)
{
	if (depth)
		jump_out(depth - 1);
	else if (sink >= 0)
		longjmp(jump_target, 1);
	work(1);
}

KEPT void after_jump(void)
{
	work(20);
}

KEPT void set_jump(void)
{
	if (!setjmp(jump_target))
		jump_out(3);
	after_jump();
	work(1);
}

KEPT void clean_up(void)
{
	work(20);
}

struct guard {
	~guard()
	{
		clean_up();
	}
};

KEPT void thrower(void)
{
	if (sink >= 0)
		throw 1;
}

KEPT void guarded(void)
{
	guard held;
	thrower();
}

KEPT void after_catch(void)
{
	work(20);
}

KEPT void catcher(void)
{
	try {
		guarded();
	} catch (int) {
		after_catch();
	}
	work(1);
}

KEPT void handler(int number)
{
	work(20);
	if (number == SIGSEGV)
		siglongjmp(fault_target, 1);
}

KEPT void after_signal(void)
{
	work(20);
}

KEPT void fault(int *nowhere)
{
	work(2);
	*(volatile int *)nowhere = 1;
}

KEPT void signalled(void)
{
	raise(SIGUSR1);
	if (!sigsetjmp(fault_target, 1))
		fault(NULL);
	after_signal();
	work(1);
}

KEPT void read_clock(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	work(1);
}

/* One call of slow() in each ten takes ten times as long. */
KEPT void one_round(int number)
{
	tail_first();
	recurse(9);
	sort_numbers();
	set_jump();
	slow(number % 10 == 9 ? 2000 : 200);
	work(1);
}

int main(int argc, char **argv)
{
	int rounds = argc > 1 ? atoi(argv[argc - 1]) : 20;
	for (int i = 0; i < rounds; i++)
		one_round(i);
	if (argc > 2)
		return 0;
	signal(SIGUSR1, handler);
	signal(SIGSEGV, handler);
	for (int i = 0; i < 3; i++) {
		catcher();
		signalled();
		read_clock();
	}
	/* Deeper than the 64 calls that a CPU remembers. */
	recurse(99);
	return 0;
}
