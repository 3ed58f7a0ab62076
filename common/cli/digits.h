/* Numbers as text, as printf writes them but several times faster, for listings of many lines. */
#pragma once

#include "common/base/buffer.h"

/* Each fills up to `width` columns on the left with `padding`, which is ' ' or '0'. */
void buffer_put_decimal(struct buffer *out, uint64_t value, unsigned int width, char padding);
void buffer_put_signed(struct buffer *out, int64_t value, unsigned int width, char padding);
/* In lower case, without 0x. */
void buffer_put_hex(struct buffer *out, uint64_t value, unsigned int width, char padding);
