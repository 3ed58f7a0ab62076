/*
 * Decodes tracepoints' raw data by the formats that the trace keeps. A child process does the work,
 * so that a format that breaks libtraceevent costs only its own event's fields. The child goes on
 * with its copy of the caller's scan and sends an answer for each sample, in batches, ahead of the
 * caller. If it dies, a second child answers one by one, to find the sample that is to blame.
 * A zeroed decoder with an input is ready.
 */
#pragma once

#include <sys/types.h>

#include "common/cli/json.h"
#include "report/input/input.h"

#define TRACEPOINT_MAX_BROKEN 8

struct tracepoint_decoder {
	const struct input *input;
	/* Leaves `fields` empty where there is a text. */
	bool text_only;
	pid_t child;
	/* How many more answers are to be sent singly. */
	size_t single_answers;
	FILE *answers;
	/* The events that have ended a child. When it is full, no more children are started. */
	uint32_t broken[TRACEPOINT_MAX_BROKEN];
	size_t broken_count;
	struct buffer answer;
	/* "name=value ...", for a sample whose print format cannot be used. */
	struct buffer listed_fields;
	/* The present sample's fields as the kernel would print them, or listed, or else NULL. */
	const char *text;
	struct span fields;
	/* Why some data could not be decoded, or NULL. */
	const char *problem;
	/* The name of an event whose fields were listed, or NULL. */
	const char *listed_event;
};

void tracepoint_decoder_deinit(struct tracepoint_decoder *decoder);

/* Makes `sample` the present one. Call it for every sample that input_next_sample() gives. */
MUST_CHECK struct error *tracepoint_decode(struct tracepoint_decoder *decoder,
					   struct trace_scan *scan,
					   const struct trace_sample *sample);

/* Writes an object of a decoded sample's fields, under "fields". */
void tracepoint_put_json(const struct tracepoint_decoder *decoder, struct json_writer *json);
