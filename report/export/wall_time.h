/* Places a trace's times, which count from the machine's boot, on the calendar. */
#pragma once

#include "common/base/text.h"
#include "format/trace/trace.h"

/* Nanoseconds since 1970, or 0 if the recording does not relate its clock to that. */
static inline uint64_t export_wall_time_ns(const struct trace *trace, uint32_t recording,
					   uint64_t time_ns)
{
	const char *clock_text = trace_property(trace, recording, PROPERTY_CLOCK_TIME);
	const char *wall_text = trace_property(trace, recording, PROPERTY_CLOCK_WALL);
	uint64_t clock_ns, wall_ns;
	if (!clock_text || !wall_text || !text_to_u64(clock_text, &clock_ns) ||
	    !text_to_u64(wall_text, &wall_ns))
		return 0;
	return wall_ns + time_ns - clock_ns;
}
