/*
 * Cuts a recording's AUX data into segments that can be decoded on their own. Pieces that follow
 * each other are joined, what two snapshots share is taken once, and a stream holds only the
 * part of the data that it is about to hand out.
 */
#pragma once

#include "common/base/buffer.h"
#include "format/aux/decoder.h"

struct aux_piece {
	struct buffer data;
	/* What lies before it: a kind of gap, or STEP_ON. */
	enum step_kind gap;
	/* Even without a gap, its packets do not go on from those before it. */
	bool stands_alone;
	uint32_t tid;
	uint64_t reference;
};

struct aux_stream {
	/* TRACE_AUX, or TRACE_SAMPLES for the data that --aux-sample took on one CPU. */
	enum trace_table table;
	uint32_t number;
	uint32_t cpu;
	/* Its data was taken now and then, from a buffer that overwrites itself. */
	bool is_excerpt;
	/* The trace's blocks that hold its pieces, and how many of them have been read. */
	u32_vector blocks;
	size_t blocks_read;
	VECTOR(struct aux_piece) waiting;
	/* The pieces being cut, of which `used` bytes are handed out and `searched` hold no cut. */
	struct aux_piece current;
	size_t used;
	size_t searched;
	bool is_in_sync;
};

struct aux_streams {
	const struct aux_setup *setup;
	const struct aux_decoder *decoder;
	VECTOR(struct aux_stream) all;
	uint64_t bytes;
	/*
	 * map_pair(CPU or tid, low half of the offset) of each place where a full buffer lost data.
	 */
	struct map truncations;
};

/* Borrows the setup. */
MUST_CHECK struct error *aux_streams_init(struct aux_streams *streams,
					  const struct aux_setup *setup,
					  const struct aux_decoder *decoder, bool with_samples);
void aux_streams_deinit(struct aux_streams *streams);

/*
 * Replaces `ret` with a stream's next segment and a little of the one after. `ret_size` is that of
 * the segment alone, and 0 at the end.
 */
MUST_CHECK struct error *aux_streams_next(const struct aux_streams *streams,
					  struct aux_stream *stream, struct aux_piece *ret,
					  size_t *ret_size);
