/*
 * The event "latency": each sample divided by the number of threads that were running when it was
 * taken, as in `perf report --latency`. Code that runs alone holds the program up for all of its
 * time, and code that runs on eight CPUs at once for an eighth. Waits have no part in it.
 */
#pragma once

#include "report/input/input.h"

MUST_CHECK struct error *latency_derive(struct input *input);
