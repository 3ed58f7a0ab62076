/*
 * A decoder turns the packets of one kind of tracer into steps. It sees a stream one segment at a
 * time, each beginning at a sync point, in any order and on several threads. Everything else is
 * shared by all decoders: threads and mappings, call stacks, periods and samples.
 */
#pragma once

#include "format/aux/path.h"
#include "format/trace/writer.h"

struct aux_segment {
	/*
	 * The first `size` bytes are the segment. If the stream goes on without a gap, the first
	 * bytes of the next segment follow, to tell where this one's path ends.
	 */
	struct span bytes;
	size_t size;
	/* As in struct trace_aux. */
	uint32_t stream;
	uint32_t cpu;
	uint64_t reference;
};

/* What a recording says about its tracer. */
struct aux_setup {
	const struct trace *trace;
	uint32_t recording;
	const struct trace_event *event;
	/* The words of perf's AUXTRACE_INFO, after its kind. */
	struct span info;
	/* What the decoder's `separate` has written, or NULL. */
	const struct trace *separated;
};

#define NO_SYNC_POINT SIZE_MAX

struct aux_decoder {
	/* "Intel PT" */
	const char *name;
	/* The kind of its AUXTRACE_INFO. */
	uint32_t kind;
	/* Makes the state of one thread's decoding. If a library is missing, the error names it. */
	struct error *(*create)(const struct aux_setup *setup, void **ret);
	/* Accepts NULL. */
	void (*destroy)(void *state);
	/*
	 * Where the first sync point begins, or NO_SYNC_POINT. Without this function, each piece of
	 * the stream is a segment.
	 */
	size_t (*find_sync)(struct span bytes);
	/* Optional: whether the data was taken in snapshots, which perf.data tells only here. */
	bool (*has_snapshots)(const struct aux_setup *setup);
	/*
	 * Optional, for a tracer whose buffers mix several CPUs' data: writes the AUX rows that are
	 * decoded in place of the recording's. Each piece has its own first sync point.
	 */
	struct error *(*separate)(const struct aux_setup *setup, struct trace_writer *writer);
	/*
	 * Adds a segment's steps to the path. Where tracing is on at its start, the first is a
	 * STEP_BEGIN, which counts for nothing if the path was there already. Bad packets and
	 * missing code are steps too, so this fails only for a shortage.
	 */
	struct error *(*decode)(void *state, const struct aux_segment *segment, struct path *path);
};

extern const struct aux_decoder intel_pt_decoder, coresight_decoder;

/* The decoder for a recording's AUX data, or NULL. With one, it fills in `ret`. */
const struct aux_decoder *aux_decoder_find(const struct trace *trace, uint32_t recording,
					   struct aux_setup *ret);
