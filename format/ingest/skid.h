/*
 * With PEBS and IBS a sample's address is exact, but its call chain is that of the interrupt, some
 * instructions later. The program may have made calls or returned meanwhile, so putting the address
 * on top of that chain can invent a call. The chain is believed only from the frame that is in the
 * address's own function. Without such a frame the function has returned, and its callers are not
 * known.
 */
#pragma once

#include "format/ingest/resolve.h"

/* Removes the callers that are not the sampled address's. Does nothing to other kinds of sample. */
MUST_CHECK struct error *skid_trim_callers(const struct resolver *resolver,
					   const struct perf_attr *attr,
					   const struct sample *sample, struct callers *callers);
