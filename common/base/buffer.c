#include "common/base/buffer.h"

#include <stdarg.h>

#include "common/base/vector.h"

void buffer_deinit(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}

uint8_t *buffer_extend(struct buffer *buffer, size_t size)
{
	/* One byte is always spare, for the NUL of buffer_text(). */
	if (size >= buffer->capacity - buffer->size && !buffer->failed)
		buffer->failed =
			size >= SIZE_MAX / 2 ||
			!vector_grow(&buffer->data, &buffer->capacity, buffer->size + size + 1, 1);
	if (buffer->failed)
		return NULL;
	buffer->size += size;
	return buffer->data + buffer->size - size;
}

void buffer_put(struct buffer *buffer, const void *data, size_t size)
{
	uint8_t *space = buffer_extend(buffer, size);
	if (space && size)
		memcpy(space, data, size);
}

void buffer_put_zeros(struct buffer *buffer, size_t size)
{
	uint8_t *space = buffer_extend(buffer, size);
	if (space)
		memset(space, 0, size);
}

void buffer_put_varint(struct buffer *buffer, uint64_t value)
{
	uint8_t bytes[10];
	size_t size = 0;
	for (; value >= 0x80; value >>= 7)
		bytes[size++] = (uint8_t)(value | 0x80);
	bytes[size++] = (uint8_t)value;
	buffer_put(buffer, bytes, size);
}

void buffer_put_text(struct buffer *buffer, const char *text)
{
	buffer_put(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	char small[256];
	va_list arguments;
	va_start(arguments, format);
	int length = vsnprintf(small, sizeof(small), format, arguments);
	va_end(arguments);
	if (length < 0) {
		buffer->failed = true;
	} else if ((size_t)length < sizeof(small)) {
		buffer_put(buffer, small, length);
	} else {
		char *space = (char *)buffer_extend(buffer, length);
		va_start(arguments, format);
		if (space)
			vsnprintf(space, (size_t)length + 1, format, arguments);
		va_end(arguments);
	}
}

void buffer_consume(struct buffer *buffer, size_t size)
{
	if (size == 0)
		return;
	buffer->size -= size;
	memmove(buffer->data, buffer->data + size, buffer->size);
}

const char *buffer_text(struct buffer *buffer)
{
	uint8_t *end = buffer_extend(buffer, 0);
	if (!end)
		return "";
	*end = 0;
	return (const char *)buffer->data;
}

char *buffer_take_text(struct buffer *buffer)
{
	buffer_text(buffer);
	char *text = buffer->failed ? NULL : (char *)take_ptr(&buffer->data);
	buffer_deinit(buffer);
	return text;
}
