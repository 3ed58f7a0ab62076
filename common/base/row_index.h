/*
 * Finds rows in an array by their content, at four bytes a slot. It suits millions of small rows,
 * where a map or an intern table would take several times the memory of the rows themselves.
 * The array is the caller's, and may only grow. A zeroed index covers no rows.
 */
#pragma once

#include "common/base/map.h"

/* The first `key_size` bytes of a row, a multiple of eight, are its key. Padding must be 0. */
struct rows {
	const void *items;
	size_t count;
	size_t row_size;
	size_t key_size;
};

struct row_index {
	/* 0, or one more than a row's number in the bits of `mask` and a part of its hash above. */
	uint32_t *slots;
	uint32_t mask;
	/* The first so many rows can be found. */
	size_t covered;
};

#define ROW_NOT_FOUND UINT32_MAX

void row_index_deinit(struct row_index *index);

/* Makes room for `count` rows in all, which spares indexing them again as it grows. */
MUST_CHECK bool row_index_reserve(struct row_index *index, size_t count);

/* Covers the rows that were appended since the last call. False when memory runs out. */
MUST_CHECK bool row_index_update(struct row_index *index, struct rows rows);

static inline uint64_t row_hash(const void *key, size_t key_size)
{
	uint64_t hash = 0;
	for (size_t at = 0; at < key_size; at += sizeof(hash)) {
		uint64_t word;
		memcpy(&word, (const uint8_t *)key + at, sizeof(word));
		hash = (hash ^ hash >> 32 ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	}
	return hash_word(hash);
}

/* What a slot holds of a hash. It spares a look at nearly every row that does not match. */
static inline uint32_t row_index_tag(const struct row_index *index, uint64_t hash)
{
	return (uint32_t)(hash >> 32) & ~index->mask;
}

/* The slot of the first row with that key, or else the free one where it belongs. */
static inline uint32_t *row_index_probe(const struct row_index *index, struct rows rows,
					const void *key, uint64_t hash)
{
	uint32_t tag = row_index_tag(index, hash);
	for (size_t at = hash & index->mask;; at = (at + 1) & index->mask) {
		uint32_t slot = index->slots[at];
		if (!slot)
			return &index->slots[at];
		size_t row = (slot & index->mask) - 1;
		if ((slot & ~index->mask) == tag &&
		    memcmp((const uint8_t *)rows.items + row * rows.row_size, key, rows.key_size) ==
			    0)
			return &index->slots[at];
	}
}

/* The number of the first row with that key, or ROW_NOT_FOUND. Many threads may ask at once. */
static inline uint32_t row_index_find(const struct row_index *index, struct rows rows,
				      const void *key)
{
	if (!index->slots)
		return ROW_NOT_FOUND;
	return (*row_index_probe(index, rows, key, row_hash(key, rows.key_size)) & index->mask) - 1;
}

/*
 * The same, but if there is no such row, gives `rows.count`, and then the caller must append it.
 * Reserve room for it first. ROW_NOT_FOUND means that memory ran out.
 */
static inline uint32_t row_index_place(struct row_index *index, struct rows rows, const void *key)
{
	bool is_ready = index->covered == rows.count && rows.count < index->mask / 4 * 3;
	if (!is_ready && !row_index_update(index, rows))
		return ROW_NOT_FOUND;
	uint64_t hash = row_hash(key, rows.key_size);
	uint32_t *slot = row_index_probe(index, rows, key, hash);
	if (!*slot)
		*slot = row_index_tag(index, hash) | (uint32_t)++index->covered;
	return (*slot & index->mask) - 1;
}
