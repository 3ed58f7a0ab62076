/* Spins in a function that has no frame and in one that has, each below caller() and main(). */
#include "tests/workloads/spin.h"

/* After a call, keeps the compiler from turning it into a jump. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")
#define ROUNDS 10000000

static DISTINCT void frameless(void)
{
	for (unsigned int i = 0; i < ROUNDS; i++)
		__asm__ volatile("" : "+r"(i));
}

static DISTINCT void framed(void)
{
	/* On arm64 this call leaves the link register pointing into framed() itself. */
	thread_time_us();
	for (unsigned int i = 0; i < ROUNDS; i++)
		__asm__ volatile("" : "+r"(i));
}

static DISTINCT void caller(void)
{
	frameless();
	framed();
	KEEP_FRAME();
}

int main(void)
{
	caller();
	return 0;
}
