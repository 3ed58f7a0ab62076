/* A stretch of a trace's clock, and the ways to write one after --time. */
#pragma once

#include "common/base/error.h"

/* Both ends belong to it. */
struct time_range {
	uint64_t start_ns;
	uint64_t end_ns;
};

/*
 * Reads "START,END", where either may be left out and +N counts from the start of `span`; or a
 * part of `span`: "10%-20%", or "10%/3" for the third tenth.
 */
MUST_CHECK struct error *time_range_parse(const char *text, struct time_range span,
					  struct time_range *ret);

/* Widens a range to hold another. One that ends at 0 is empty. */
static inline void time_range_include(struct time_range *range, struct time_range other)
{
	if (!other.end_ns)
		return;
	range->start_ns = range->end_ns ? MIN(range->start_ns, other.start_ns) : other.start_ns;
	range->end_ns = MAX(range->end_ns, other.end_ns);
}
