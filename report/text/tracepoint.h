/*
 * Decodes a tracepoint's raw data by the format that the trace keeps. libtraceevent is loaded on
 * first use, so that it costs other commands nothing. A zeroed decoder with a trace is ready.
 */
#pragma once

#include "common/cli/json.h"
#include "format/trace/trace.h"

struct tracepoint_decoder {
	const struct trace *trace;
	struct tracepoint_library *library;
	/* Why some data could not be decoded, or NULL. */
	const char *problem;
};

void tracepoint_decoder_deinit(struct tracepoint_decoder *decoder);

/* Appends the fields as the kernel would print them. False if they cannot be decoded. */
bool tracepoint_put_text(struct tracepoint_decoder *decoder, uint32_t event, struct span raw,
			 struct buffer *out);
/* Writes an object of the fields, under "fields", unless they cannot be decoded. */
void tracepoint_put_json(struct tracepoint_decoder *decoder, uint32_t event, struct span raw,
			 struct json_writer *json);
