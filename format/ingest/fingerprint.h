/*
 * A fingerprint stands for a frame, or for a whole stack: a hash of its frames from the root down.
 * It depends on no id, so workers can take it without a lock. The one thread that hands out ids
 * then finds a known stack in one look-up, however deep it is, and pays only for what is new.
 * Two things are taken to be the same if 96 bits agree, which leaves no real chance of a mix-up.
 */
#pragma once

#include "common/base/map.h"
#include "format/trace/rows.h"

struct fingerprint {
	uint64_t low, high;
};

/* `owner` tells modules apart in place of the frame's `module`, which is an id. */
struct fingerprint fingerprint_of_frame(uint64_t owner, const struct trace_frame *frame);

/* The empty stack's is zero. */
static inline struct fingerprint fingerprint_of_stack(struct fingerprint caller,
						      struct fingerprint frame)
{
	return (struct fingerprint){ hash_word(caller.low + frame.low),
				     hash_word(caller.high + frame.high) };
}

/*
 * A map from fingerprints to ids holds 32 bits of the high word beside each id. 0 if it has none.
 */
static inline uint32_t fingerprint_find(const struct map *ids, struct fingerprint key)
{
	uint64_t entry = map_get(ids, key.low);
	return entry >> 32 == (uint32_t)key.high ? (uint32_t)entry : 0;
}

static inline MUST_CHECK bool fingerprint_put(struct map *ids, struct fingerprint key, uint32_t id)
{
	return map_put(ids, key.low, map_pair((uint32_t)key.high, id));
}
