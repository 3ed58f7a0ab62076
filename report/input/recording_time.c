#include "report/input/recording_time.h"

#include <sys/stat.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "format/trace/scan.h"

/* The wall clock is set now and then, which moves it against one and the same boot's clock. */
#define SAME_CLOCK_TOLERANCE_NS NS_PER_SECOND

static struct error *measure_chunk(struct block_reader *reader, struct time_range *ret)
{
	const struct columns *columns;
	TRY(block_reader_next(reader, &columns));
	for (size_t row = 0; row < columns->count; row++) {
		uint64_t time_ns = columns->values[COLUMN_TIME][row];
		time_range_include(ret, (struct time_range){ time_ns, time_ns });
	}
	return NULL;
}

/* For a recording that does not state its span, such as one whose recorder was killed. */
static struct error *measure_span(const struct trace *trace, uint32_t recording,
				  struct time_range *ret)
{
	AUTO_DESTROY(block_reader) struct block_reader *reader = NULL;
	TRY(block_reader_create(trace, &reader));
	*ret = (struct time_range){ 0 };
	vector_for_each(block, &trace->blocks) {
		if (block->recording != recording)
			continue;
		block_reader_start(reader, block, TRACE_SAMPLES, BIT(COLUMN_TIME));
		while (!block_reader_is_done(reader))
			TRY_OPTIONAL(measure_chunk(reader, ret));
	}
	return NULL;
}

struct error *recording_span(const struct trace *trace, uint32_t recording, struct time_range *ret)
{
	if (trace_property_number(trace, recording, PROPERTY_SPAN_START, &ret->start_ns) &&
	    trace_property_number(trace, recording, PROPERTY_SPAN_END, &ret->end_ns) &&
	    ret->start_ns <= ret->end_ns)
		return NULL;
	return measure_span(trace, recording, ret);
}

/* What is added to a time to put it on the wall clock. The sum may wrap around. */
static bool find_clock_offset(const struct trace *trace, uint32_t recording, uint64_t *ret)
{
	uint64_t wall_ns, time_ns;
	if (!trace_property_number(trace, recording, PROPERTY_CLOCK_WALL, &wall_ns) ||
	    !trace_property_number(trace, recording, PROPERTY_CLOCK_TIME, &time_ns))
		return false;
	*ret = wall_ns - time_ns;
	return true;
}

bool recording_has_wall_clock(const struct trace *trace, uint32_t recording)
{
	uint64_t offset_ns;
	return find_clock_offset(trace, recording, &offset_ns);
}

uint64_t recording_wall_ns(const struct trace *trace, uint32_t recording, uint64_t time_ns)
{
	uint64_t offset_ns;
	return find_clock_offset(trace, recording, &offset_ns) ? time_ns + offset_ns : 0;
}

uint32_t recording_find_other_clock(const struct trace *trace)
{
	uint64_t first_ns, other_ns;
	if (trace->recordings.count < 2 || !find_clock_offset(trace, 0, &first_ns))
		return 0;
	for (uint32_t recording = 1; recording < trace->recordings.count; recording++) {
		if (find_clock_offset(trace, recording, &other_ns) &&
		    MIN(other_ns - first_ns, first_ns - other_ns) > SAME_CLOCK_TOLERANCE_NS)
			return recording;
	}
	return 0;
}

uint64_t recording_start_wall_ns(const struct trace *trace, uint32_t recording,
				 struct time_range span)
{
	uint64_t offset_ns, start_ns = span.start_ns;
	if (find_clock_offset(trace, recording, &offset_ns) &&
	    (span.end_ns ||
	     trace_property_number(trace, recording, PROPERTY_CLOCK_TIME, &start_ns)))
		return start_ns + offset_ns;
	struct stat status;
	uint64_t end_ns = stat(trace->recordings.items[recording].path, &status) == 0
				  ? timespec_ns(status.st_mtim)
				  : clock_now_ns(CLOCK_REALTIME);
	return end_ns - MIN(span.end_ns - span.start_ns, end_ns);
}
