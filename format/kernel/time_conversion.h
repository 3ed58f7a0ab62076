/* Turns the ticks of a CPU's counter, which tracers stamp their data with, into perf's clock. */
#pragma once

#include "common/base/cursor.h"

/* The body of perf's TIME_CONV. Older ones end after `zero`. */
struct time_conversion {
	/* The multiplier is 0 if the conversion is not known. */
	uint64_t shift, multiplier, zero;
	/* A counter of fewer than 64 bits is taken to have gone on from `cycles`. */
	uint64_t cycles, mask;
	uint8_t has_zero, is_short;
};

static inline struct time_conversion time_conversion_read(struct span body)
{
	struct time_conversion conversion = { 0 };
	struct cursor cur = cursor_of(body);
	cursor_copy(&cur, &conversion, MIN(body.size, sizeof(conversion)));
	return conversion.shift < 64 ? conversion : (struct time_conversion){ 0 };
}

/* Gives 0 if the time cannot be known. */
static inline uint64_t time_of_ticks(const struct time_conversion *conversion, uint64_t ticks)
{
	if (!ticks || !conversion->multiplier)
		return 0;
	if (conversion->is_short)
		ticks = conversion->cycles + ((ticks - conversion->cycles) & conversion->mask);
	uint64_t low = ticks & (BIT(conversion->shift) - 1);
	return conversion->zero + (ticks >> conversion->shift) * conversion->multiplier +
	       (low * conversion->multiplier >> conversion->shift);
}
