/*
 * perf's "tracing data": the header of a trace-cmd file, of which only the tracepoints' format
 * files matter here.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/vector.h"

struct tracepoint_format {
	/* Such as "sched". It may be followed by a colon, and then by anything. */
	const char *system;
	struct span text;
};

typedef VECTOR(struct tracepoint_format) tracepoint_format_vector;

/* Appends the formats, which point into `bytes`. After a failure, the earlier ones are there. */
MUST_CHECK struct error *tracing_data_decode(struct span bytes, tracepoint_format_vector *ret);
void tracing_data_encode(const tracepoint_format_vector *formats, struct buffer *out);

/* The tracepoint's name and its id, which is an event's config. False if either is missing. */
bool tracepoint_format_identify(struct span text, char name[static 256], uint64_t *ret);
