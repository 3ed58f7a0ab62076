#include "record/drain/capacity.h"

/* The figures of the benchmark in tests/bench/unwinding.py, for the stacks of clang++, with some
 * room to spare. */
#define STACKS_PER_WORKER 60000
#define STACKS_PER_PIPELINE 300000
#define BYTES_PER_DRAIN_THREAD (512 * MIB)

/* Of the snapshot, only the part that the stack fills is queued. */
#define USUAL_BULKY_SAMPLE (16 * KIB)
#define USUAL_FLAT_SAMPLE 128
#define SMALLEST_BULKY_BUDGET (48 * MIB)
#define SMALLEST_FLAT_BUDGET (12 * MIB)
/* The queue holds a quarter of a second, which outlasts the first look into a large library. */
#define BUDGETS_PER_SECOND 4
/* What waits and what is being worked on can each reach the budget. */
#define BUDGETS_PER_MEMORY 32

uint64_t capacity_of_unwinding(unsigned int jobs)
{
	return MIN((uint64_t)jobs * STACKS_PER_WORKER, STACKS_PER_PIPELINE);
}

static uint64_t bytes_per_second(struct inflow inflow)
{
	return inflow.samples_per_second *
	       (inflow.is_bulky ? USUAL_BULKY_SAMPLE : USUAL_FLAT_SAMPLE);
}

size_t capacity_queue_budget(struct inflow inflow, uint64_t machine_memory)
{
	uint64_t wanted = bytes_per_second(inflow) / BUDGETS_PER_SECOND;
	uint64_t allowed = MIN(wanted, machine_memory / BUDGETS_PER_MEMORY);
	return MAX(allowed, inflow.is_bulky ? SMALLEST_BULKY_BUDGET : SMALLEST_FLAT_BUDGET);
}

unsigned int capacity_drain_threads(struct inflow inflow, unsigned int jobs)
{
	uint64_t wanted = 1 + bytes_per_second(inflow) / BYTES_PER_DRAIN_THREAD;
	return MIN(wanted, jobs);
}
