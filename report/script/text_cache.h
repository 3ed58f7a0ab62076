/*
 * Remembers text that is slow to make and recurs in a listing, by a key of any bytes. Its memory is
 * bounded: when it is full, it forgets everything. A zeroed cache is empty.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/intern.h"

struct text_cache {
	struct intern_table keys;
	/* By a key's id, where its text ends in `texts`. */
	u32_vector ends;
	struct buffer texts;
};

void text_cache_deinit(struct text_cache *cache);

/* Appends the key's text to `out`, if it is known. */
bool text_cache_recall(const struct text_cache *cache, struct span key, struct buffer *out);

/* Remembers what `out` has from `start` on, for a key that is not known. A failure marks `out`. */
void text_cache_remember(struct text_cache *cache, struct span key, struct buffer *out,
			 size_t start);
