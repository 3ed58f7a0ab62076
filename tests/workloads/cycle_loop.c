/*
 * cycle_loop [MILLIONS]: executes that many million instructions, 75% in long_loop and 25% in
 * short_loop, both called by main through run_loops.
 */
#include <stdlib.h>

#include "tests/workloads/cycle_loop.h"
#include "tests/workloads/spin.h"

static DISTINCT void long_loop(uint64_t millions)
{
	execute_instructions(millions * 750000);
}

static DISTINCT void short_loop(uint64_t millions)
{
	execute_instructions(millions * 250000);
}

static DISTINCT void run_loops(uint64_t millions)
{
	long_loop(millions);
	short_loop(millions);
	/* Prevents a tail call, which would take this function off the stack. */
	__asm__ volatile("");
}

int main(int argc, char **argv)
{
	run_loops(argc > 1 ? strtoull(argv[1], NULL, 10) : 200);
	return 0;
}
