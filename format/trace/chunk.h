/*
 * The framing of a trace: a file header, then chunks, with every byte under a checksum. The
 * scanner finds the intact chunks of any run of bytes and counts the damage between them.
 */
#pragma once

#include "common/base/buffer.h"

#define TRACE_VERSION 1
#define TRACE_HEADER_SIZE 16
#define CHUNK_HEADER_SIZE 32
#define CHUNK_MAX_PAYLOAD (64 * MIB)

/* A reader that does not know the chunk's table must refuse the trace. */
#define CHUNK_REQUIRED 1

struct chunk {
	uint16_t table;
	uint16_t flags;
	uint32_t sequence;
	uint32_t epoch;
	struct span payload;
};

void chunk_put_file_header(struct buffer *out);
void chunk_put(struct buffer *out, const struct chunk *chunk);

/* A chunk that was read, with its header, which lies before its payload. */
static inline struct span chunk_bytes(const struct chunk *chunk)
{
	return span_of(chunk->payload.data - CHUNK_HEADER_SIZE,
		       CHUNK_HEADER_SIZE + chunk->payload.size);
}

/*
 * Goes through chunks that a scanner has found intact, and so checks no checksum. Gives the next
 * one of a table whose BIT() is in `tables`, and moves `run` on behind it.
 */
bool chunk_run_next(struct span *run, uint64_t tables, struct chunk *ret);

/* Whether the bytes begin as a trace does. */
bool chunk_has_file_magic(struct span bytes);

/* Start it zeroed but for `bytes`, and call chunk_scanner_start(). */
struct chunk_scanner {
	struct span bytes;
	size_t position;
	bool has_end;
	uint64_t damaged_parts;
	uint32_t next_sequence;
	/* Bytes have been skipped since the last chunk. */
	bool skipping;
	/* Where the last damaged payload ended. */
	size_t searched_until;
};

/* Reads the file header. Fails if the bytes are not a trace, or of a newer version. */
MUST_CHECK struct error *chunk_scanner_start(struct chunk_scanner *scanner, const char *path);

/* The next intact chunk other than the end mark. False when the bytes are used up. */
bool chunk_scanner_next(struct chunk_scanner *scanner, struct chunk *ret);

static inline bool chunk_scanner_saw_whole(const struct chunk_scanner *scanner)
{
	return scanner->has_end && !scanner->damaged_parts;
}
