/*
 * Compresses runs of bytes and of numbers. Numbers become one byte each where they are among the
 * 255 commonest, and byte planes otherwise, because zstd's entropy coder sees only bytes.
 * Zeroed packers are ready for use.
 */
#pragma once

#include <zstd.h>

#include "common/base/buffer.h"
#include "common/base/cursor.h"
#include "common/base/map.h"
#include "common/base/vector.h"

struct packer {
	ZSTD_CCtx *zstd;
	struct map frequencies;
	VECTOR(struct map_entry) dictionary;
	u64_vector escapes;
	struct buffer plane;
	struct buffer compressed;
	struct buffer alternative;
};

void packer_deinit(struct packer *packer);

/* A failure marks `out` as failed. */
void pack_bytes(struct packer *packer, struct span bytes, struct buffer *out);
void pack_numbers(struct packer *packer, const uint64_t *values, size_t count, struct buffer *out);

struct unpacker {
	ZSTD_DCtx *zstd;
	u64_vector escapes;
	struct buffer indices;
	struct buffer plane;
};

void unpacker_deinit(struct unpacker *unpacker);

/* Replaces the contents of `ret` with exactly `size` bytes. */
MUST_CHECK struct error *unpack_bytes(struct unpacker *unpacker, struct cursor *cur, size_t size,
				      struct buffer *ret);
/* Whether the packed numbers at the cursor are stored as all the same. */
bool packed_numbers_are_equal(struct cursor cur);
MUST_CHECK struct error *unpack_numbers(struct unpacker *unpacker, struct cursor *cur, size_t count,
					uint64_t *ret);
