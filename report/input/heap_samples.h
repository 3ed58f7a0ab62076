/*
 * Gives the events of a heap profile their samples, from the table of allocations. Which blocks are
 * live depends on the time that is asked about, so this is done for each command, and no view
 * needs to know of frees.
 *
 * A sample's time is when its block was allocated, or the first moment after that which --time
 * keeps. Its `weight` is the amount that it is by itself, and `count` how many blocks it stands
 * for.
 */
#pragma once

#include <math.h>

#include "format/trace/trace.h"
#include "report/input/filter.h"

MUST_CHECK struct error *heap_samples_derive(struct trace *trace, const struct filter *filter);

/*
 * What a sample adds to the variance of an estimate. It was picked with the chance
 * `weight` / `period`, so one that was sure to be picked adds nothing.
 */
static inline double heap_sample_variance(uint64_t period, uint64_t weight)
{
	return period > weight ? (double)period * (double)(period - weight) : 0;
}

/* An estimate from many samples is this many standard errors off in 3 of 1,000 cases. */
#define HEAP_MARGIN_SIGMAS 3

/* The error that reports state for an estimate. */
static inline double heap_margin(double variance)
{
	return HEAP_MARGIN_SIGMAS * sqrt(variance);
}
