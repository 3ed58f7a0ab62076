/* When a recording was made: on its own clock, and on the wall clock. */
#pragma once

#include "format/trace/trace.h"
#include "report/input/time_range.h"

/* The time that it covers, on its own clock. Zero if it has no times. */
MUST_CHECK struct error *recording_span(const struct trace *trace, uint32_t recording,
					struct time_range *ret);

/* A perf.data file seldom says how its clock relates to the wall clock. */
bool recording_has_wall_clock(const struct trace *trace, uint32_t recording);

/* One of its times as nanoseconds since 1970, or 0 if it has no wall clock. */
uint64_t recording_wall_ns(const struct trace *trace, uint32_t recording, uint64_t time_ns);

/* A recording whose times mean other moments than the first one's do, or 0 if none is known to. */
uint32_t recording_find_other_clock(const struct trace *trace);

/*
 * When its `span` began, since 1970. Without a wall clock, that is taken to have ended when the
 * file was last changed.
 */
uint64_t recording_start_wall_ns(const struct trace *trace, uint32_t recording,
				 struct time_range span);
