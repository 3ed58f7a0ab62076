/* When a recording was made: on its own clock, and on the wall clock. */
#pragma once

#include "format/trace/trace.h"
#include "report/input/time_range.h"

/* The time that it covers, on its own clock. Zero if it has no times. */
MUST_CHECK struct error *recording_span(const struct trace *trace, uint32_t recording,
					struct time_range *ret);

/* A perf.data file seldom says how its clock relates to the wall clock. */
bool recording_has_wall_clock(const struct trace *trace, uint32_t recording);

/*
 * When its `span` began, since 1970. Without a wall clock, that is taken to have ended when the
 * file was last changed.
 */
uint64_t recording_start_wall_ns(const struct trace *trace, uint32_t recording,
				 struct time_range span);
