/*
 * ClickHouse's RowBinary format: a row is its columns' values, one after another. A number is
 * little-endian, a string or an array has its length in front as a varint, and a tuple is its
 * members. Text needs no escaping in it.
 */
#pragma once

#include "common/base/arena.h"
#include "common/base/buffer.h"
#include "common/base/cursor.h"

static inline void row_put_string(struct buffer *out, struct span text)
{
	buffer_put_varint(out, text.size);
	buffer_put_span(out, text);
}

/* NULL counts as empty. */
static inline void row_put_text(struct buffer *out, const char *text)
{
	row_put_string(out, span_of_string(text));
}

static inline struct span row_string(struct cursor *cur)
{
	return cursor_bytes(cur, cursor_varint(cur));
}

/* A copy of a string, or NULL when memory runs out. */
static inline const char *row_text(struct cursor *cur, struct arena *storage)
{
	return arena_copy(storage, row_string(cur));
}

/* The length of an array, each of whose items takes at least a byte. */
static inline size_t row_array_length(struct cursor *cur)
{
	uint64_t length = cursor_varint(cur);
	cur->failed |= length > cursor_remaining(cur);
	return cur->failed ? 0 : length;
}
