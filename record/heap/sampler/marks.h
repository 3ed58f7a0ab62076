/*
 * Which addresses are those of sampled blocks, so that a free can tell with two loads whether the
 * recorder must hear of it. There is one bit for each possible address. That needs no lock, is
 * copied by a fork like the heap itself, and takes memory only around the blocks that are marked.
 */
#pragma once

#include <stdatomic.h>

#include "record/heap/sampler/system.h"

/* Higher bits are tags. */
#define MARK_ADDRESS_BITS 48
/* Each gigabyte of addresses gets its bits when it first needs one. */
#define MARK_ZONE_BITS 30
#define MARK_ZONES BIT(MARK_ADDRESS_BITS - MARK_ZONE_BITS)
/* Blocks are at least this far apart. */
#define MARK_GRAIN 8
#define MARKS_PER_WORD 64

typedef _Atomic uint64_t mark_word;
extern mark_word *_Atomic mark_zones[MARK_ZONES] __attribute__((visibility("hidden")));

ALWAYS_INLINE mark_word *_Atomic *mark_zone_of(const void *block)
{
	return &mark_zones[((uintptr_t)block >> MARK_ZONE_BITS) % MARK_ZONES];
}

ALWAYS_INLINE size_t mark_word_of(const void *block)
{
	return (uintptr_t)block % BIT(MARK_ZONE_BITS) / MARK_GRAIN / MARKS_PER_WORD;
}

ALWAYS_INLINE unsigned int mark_bit_of(const void *block)
{
	return (uintptr_t)block / MARK_GRAIN % MARKS_PER_WORD;
}

ALWAYS_INLINE bool mark_is_set(const void *block)
{
	mark_word *zone = atomic_load_explicit(mark_zone_of(block), memory_order_relaxed);
	if (!zone)
		return false;
	uint64_t word = atomic_load_explicit(&zone[mark_word_of(block)], memory_order_relaxed);
	return word >> mark_bit_of(block) & 1;
}

/* False if there is no memory for it. */
bool mark_set(const void *block);
/* Only for a block that is marked. */
void mark_clear(const void *block);
