/* Spends its time calling the C library's shortest function, and so much of it in PLT stubs. */
#include <stdlib.h>

#include "tests/workloads/spin.h"

/* Under another name, the compiler does not know what it does. */
long absolute(long value) __asm__("labs");

static DISTINCT long call_stubs(void)
{
	long sum = 0;
	for (int i = 0; i < 1000; i++)
		sum += absolute(i);
	return sum;
}

int main(void)
{
	long sum = 0;
	for (uint64_t end_us = thread_time_us() + 200000; thread_time_us() < end_us;)
		sum += call_stubs();
	return sum == 0;
}
