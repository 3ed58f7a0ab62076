#include "common/cli/digits.h"

/* Appends room for `length` characters behind the padding, and returns its end, or NULL. */
static inline uint8_t *make_room(struct buffer *out, unsigned int length, unsigned int width,
				 char padding)
{
	size_t size = MAX(length, width);
	uint8_t *room = buffer_extend(out, size);
	if (room && size > length)
		memset(room, padding, size - length);
	return room ? room + size : NULL;
}

static unsigned int decimal_length(uint64_t value)
{
	unsigned int length = 1;
	for (uint64_t limit = 10; value >= limit && limit <= UINT64_MAX / 10; limit *= 10)
		length++;
	return length + (value >= UINT64_C(10000000000000000000));
}

void buffer_put_decimal(struct buffer *out, uint64_t value, unsigned int width, char padding)
{
	unsigned int length = decimal_length(value);
	for (uint8_t *at = make_room(out, length, width, padding); at && length--; value /= 10)
		*--at = '0' + value % 10;
}

void buffer_put_signed(struct buffer *out, int64_t value, unsigned int width, char padding)
{
	if (value >= 0)
		return buffer_put_decimal(out, value, width, padding);
	uint64_t size = -(uint64_t)value;
	/* The sign comes behind spaces, and before zeros. */
	unsigned int rest = MAX(decimal_length(size), padding == '0' && width ? width - 1 : 0);
	uint8_t *end = make_room(out, 1, width - MIN(width, rest), ' ');
	if (end)
		end[-1] = '-';
	buffer_put_decimal(out, size, rest, '0');
}

void buffer_put_hex(struct buffer *out, uint64_t value, unsigned int width, char padding)
{
	unsigned int length = 16 - __builtin_clzll(value | 1) / 4;
	for (uint8_t *at = make_room(out, length, width, padding); at && length--; value /= 16)
		*--at = "0123456789abcdef"[value % 16];
}
