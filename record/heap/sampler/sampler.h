/*
 * The heap sampler: a library that `record --heap` preloads into the program. It names no library
 * and no symbol version, so that one file serves glibc and musl of any age.
 *
 * Each thread counts down the bytes that it allocates. The allocation that takes the count below
 * zero is a sample, and the next count is drawn at random, from a geometric distribution. So every
 * byte has the same chance to be picked, whatever was allocated before it. A call counts as one
 * byte more than it asks for, which gives an empty one a chance too.
 *
 * Nothing here takes a lock, allocates, uses a descriptor or changes errno.
 */
#pragma once

#include "record/heap/sampler/countdown.h"
#include "record/heap/sampler/marks.h"

/* Counts a call. False if the count has run out: then sampler_count_last() must follow. */
ALWAYS_INLINE bool sampler_count(size_t size)
{
	uint64_t left = countdown.bytes_left;
	if (UNLIKELY(left <= size))
		return false;
	countdown.bytes_left = left - size - 1;
	return true;
}

/* Starts a new count, and returns the block, which is NULL if the call has failed. */
void *sampler_count_last(void *block, size_t size);

/* Tells of the end of a block whose mark has been cleared. The time may be 0, for now. */
void sampler_send_free(const void *block, uint64_t allocated_by_ns);

/* Call it before the allocator can reuse the block. */
ALWAYS_INLINE void sampler_note_free(const void *block)
{
	if (UNLIKELY(mark_is_set(block))) {
		mark_clear(block);
		sampler_send_free(block, 0);
	}
}
