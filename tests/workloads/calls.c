/* Calls a function 100 times. Each call writes one variable and makes one getppid system call. */
#include <unistd.h>

#include "tests/workloads/spin.h"

volatile int call_count;

void called(void);

DISTINCT void called(void)
{
	call_count++;
	getppid();
}

void other_name(void) __attribute__((alias("called")));

__attribute__((used)) static void (*choose(void))(void)
{
	return called;
}

void chosen_at_load(void) __attribute__((ifunc("choose")));

int main(void)
{
	for (int i = 0; i < 100; i++)
		called();
	return 0;
}
