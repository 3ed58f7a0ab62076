/*
 * The clock of a recording's times. That is CLOCK_MONOTONIC, unless a hardware tracer or batches
 * of samples need perf's own clock. No system call reads the latter, so pmrec has the kernel write
 * a record and compares the record's time with CLOCK_MONOTONIC.
 */
#pragma once

#include "common/base/error.h"

/* A zeroed clock is CLOCK_MONOTONIC. */
struct trace_clock {
	bool is_perf_clock;
	uint64_t offset_ns;
	uint64_t measured_ns;
};

/* Makes it perf's clock. */
MUST_CHECK struct error *trace_clock_use_perf(struct trace_clock *clock);
/* Measures again if the two clocks have had time to drift apart. */
void trace_clock_maintain(struct trace_clock *clock, uint64_t monotonic_ns);

static inline uint64_t trace_clock_at(const struct trace_clock *clock, uint64_t monotonic_ns)
{
	return monotonic_ns + clock->offset_ns;
}
