/*
 * A growable run of bytes, for building binary records and text. A zeroed buffer is empty.
 * Running out of memory is sticky: write everything, then call buffer_check() once.
 * Numbers are little-endian.
 */
#pragma once

#include "common/base/error.h"

struct buffer {
	uint8_t *data;
	size_t size;
	size_t capacity;
	bool failed;
};

void buffer_deinit(struct buffer *buffer);
#define AUTO_BUFFER AUTO(buffer_deinit)

/* Appends `size` uninitialized bytes and returns them, or NULL. */
uint8_t *buffer_extend(struct buffer *buffer, size_t size);

void buffer_put(struct buffer *buffer, const void *data, size_t size);
void buffer_put_zeros(struct buffer *buffer, size_t size);
/* Unsigned LEB128. */
void buffer_put_varint(struct buffer *buffer, uint64_t value);
/* Text, without its NUL. */
void buffer_put_text(struct buffer *buffer, const char *text);
PRINTF_LIKE(2) void buffer_printf(struct buffer *buffer, const char *format, ...);

static inline void buffer_put_span(struct buffer *buffer, struct span bytes)
{
	buffer_put(buffer, bytes.data, bytes.size);
}

static inline void buffer_put_u8(struct buffer *buffer, uint8_t value)
{
	buffer_put(buffer, &value, sizeof(value));
}

/* Text with its NUL, as cursor_string() reads it. NULL counts as empty. */
static inline void buffer_put_string(struct buffer *buffer, const char *text)
{
	buffer_put_span(buffer, span_of_string(text));
	buffer_put_u8(buffer, 0);
}

static inline void buffer_put_u16(struct buffer *buffer, uint16_t value)
{
	buffer_put(buffer, &value, sizeof(value));
}

static inline void buffer_put_u32(struct buffer *buffer, uint32_t value)
{
	buffer_put(buffer, &value, sizeof(value));
}

static inline void buffer_put_u64(struct buffer *buffer, uint64_t value)
{
	buffer_put(buffer, &value, sizeof(value));
}

static inline struct span buffer_span(const struct buffer *buffer)
{
	return span_of(buffer->data, buffer->size);
}

/* Empties the buffer and keeps its memory. */
static inline void buffer_clear(struct buffer *buffer)
{
	buffer->size = 0;
}

/* Removes the first `size` bytes. */
void buffer_consume(struct buffer *buffer, size_t size);

/* The contents with a NUL behind them, valid until the next write. Empty after a failure. */
const char *buffer_text(struct buffer *buffer);

/* Hands the contents over as a string to free, and empties the buffer. NULL after a failure. */
char *buffer_take_text(struct buffer *buffer);

static inline MUST_CHECK struct error *buffer_check(const struct buffer *buffer)
{
	return buffer->failed ? error_no_memory() : NULL;
}
