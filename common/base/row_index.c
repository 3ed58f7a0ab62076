#include "common/base/row_index.h"

#define FEWEST_SLOTS 64
/* How many rows ahead a slot is fetched, so that the cache misses of a large index overlap. */
#define PREFETCH_DISTANCE 16

void row_index_deinit(struct row_index *index)
{
	free(index->slots);
	*index = (struct row_index){ 0 };
}

/* The rows are indexed afresh, so the old slots can go first, which lowers the peak. */
bool row_index_reserve(struct row_index *index, size_t count)
{
	size_t capacity = FEWEST_SLOTS;
	while (count >= (capacity - 1) / 4 * 3)
		capacity *= 2;
	if (capacity - 1 <= index->mask)
		return true;
	row_index_deinit(index);
	if (capacity > UINT32_MAX ||
	    !(index->slots = calloc_written(capacity, sizeof(*index->slots))))
		return false;
	index->mask = (uint32_t)(capacity - 1);
	return true;
}

bool row_index_update(struct row_index *index, struct rows rows)
{
	if (!row_index_reserve(index, rows.count))
		return false;
	while (index->covered < rows.count) {
		const uint8_t *first = (const uint8_t *)rows.items + index->covered * rows.row_size;
		size_t count = MIN(rows.count - index->covered, PREFETCH_DISTANCE);
		uint64_t hashes[PREFETCH_DISTANCE];
		for (size_t i = 0; i < count; i++) {
			hashes[i] = row_hash(first + i * rows.row_size, rows.key_size);
			__builtin_prefetch(&index->slots[hashes[i] & index->mask]);
		}
		for (size_t i = 0; i < count; i++) {
			uint32_t *slot =
				row_index_probe(index, rows, first + i * rows.row_size, hashes[i]);
			index->covered++;
			*slot = *slot ?: row_index_tag(index, hashes[i]) | (uint32_t)index->covered;
		}
	}
	return true;
}
