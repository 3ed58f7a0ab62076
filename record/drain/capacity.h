/*
 * How much of the machine the recorder needs to keep up with its samples. That follows from the
 * bytes a second that the rings would take in if every sampled CPU were busy.
 */
#pragma once

#include "common/base/base.h"

/* The stacks a second that so many threads can unwind, from all CPUs together. */
uint64_t capacity_of_unwinding(unsigned int jobs);

struct inflow {
	uint64_t samples_per_second;
	/* The samples have stack snapshots, or there is AUX data. */
	bool is_bulky;
};

/* The bytes of samples that may wait for the pipeline. They take memory only while they do. */
size_t capacity_queue_budget(struct inflow inflow, uint64_t machine_memory);
/* The threads that copy the rings. */
unsigned int capacity_drain_threads(struct inflow inflow, unsigned int jobs);
