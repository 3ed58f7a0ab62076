/*
 * The one way to read binary data from outside. A read past the end gives zeros or an empty
 * span and marks the cursor as failed, which is sticky: read a whole record, then check once.
 * Numbers are little-endian and need no alignment.
 */
#pragma once

#include "common/base/error.h"

struct cursor {
	struct span bytes;
	/* After a failure, where the read that failed began. */
	size_t position;
	bool failed;
};

static inline struct cursor cursor_of(struct span bytes)
{
	return (struct cursor){ .bytes = bytes };
}

static inline size_t cursor_remaining(const struct cursor *cur)
{
	return cur->failed ? 0 : cur->bytes.size - cur->position;
}

static inline struct span cursor_bytes(struct cursor *cur, uint64_t size)
{
	if (size > cursor_remaining(cur))
		cur->failed = true;
	if (cur->failed || size == 0)
		return span_of("", 0);
	cur->position += size;
	return span_of(cur->bytes.data + cur->position - size, size);
}

/* `count` items of `item_size` bytes, safe against a count that overflows the product. */
static inline struct span cursor_array(struct cursor *cur, uint64_t count, size_t item_size)
{
	uint64_t size;
	return cursor_bytes(cur,
			    __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);
}

static inline struct span cursor_rest(struct cursor *cur)
{
	return cursor_bytes(cur, cursor_remaining(cur));
}

static inline void cursor_seek(struct cursor *cur, uint64_t position)
{
	if (position > cur->bytes.size)
		cur->failed = true;
	if (!cur->failed)
		cur->position = position;
}

static inline void cursor_copy(struct cursor *cur, void *ret, size_t size)
{
	struct span bytes = cursor_bytes(cur, size);
	if (bytes.size == size)
		memcpy(ret, bytes.data, size);
	else
		memset(ret, 0, size);
}

#define CURSOR_READ(cur, type)                             \
	({                                                 \
		type value_;                               \
		cursor_copy(cur, &value_, sizeof(value_)); \
		value_;                                    \
	})

static inline uint8_t cursor_u8(struct cursor *cur)
{
	return CURSOR_READ(cur, uint8_t);
}

static inline uint16_t cursor_u16(struct cursor *cur)
{
	return CURSOR_READ(cur, uint16_t);
}

static inline uint32_t cursor_u32(struct cursor *cur)
{
	return CURSOR_READ(cur, uint32_t);
}

static inline uint64_t cursor_u64(struct cursor *cur)
{
	return CURSOR_READ(cur, uint64_t);
}

/* Unsigned LEB128 of at most ten bytes. */
static inline uint64_t cursor_varint(struct cursor *cur)
{
	uint64_t value = 0;
	for (unsigned int shift = 0; shift < 64; shift += 7) {
		uint8_t byte = cursor_u8(cur);
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return cur->failed ? 0 : value;
	}
	cur->failed = true;
	return 0;
}

/* Signed LEB128, in two's complement. */
static inline uint64_t cursor_signed_varint(struct cursor *cur)
{
	size_t start = cur->position;
	uint64_t value = cursor_varint(cur);
	size_t bits = 7 * (cur->position - start);
	return bits && bits < 64 && value & BIT(bits - 1) ? value - BIT(bits) : value;
}

/* A NUL-terminated string in place. Fails, giving "", if the NUL is missing. */
static inline const char *cursor_string(struct cursor *cur)
{
	size_t remaining = cursor_remaining(cur);
	size_t length =
		remaining ? strnlen((const char *)cur->bytes.data + cur->position, remaining) : 0;
	return (const char *)cursor_bytes(cur, length + 1).data;
}

/* The `index`th 64-bit word of a span, or 0 beyond its end. */
static inline uint64_t span_u64_at(struct span words, size_t index)
{
	uint64_t value = 0;
	if (index < words.size / sizeof(value))
		memcpy(&value, words.data + index * sizeof(value), sizeof(value));
	return value;
}

/* An error if any read has failed. `what` names the thing being read. */
static inline MUST_CHECK struct error *cursor_check(const struct cursor *cur, const char *what)
{
	if (!cur->failed)
		return NULL;
	return error_new("%s is cut short or malformed at byte %zu of %zu", what, cur->position,
			 cur->bytes.size);
}
