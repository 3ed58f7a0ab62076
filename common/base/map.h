/*
 * A hash map from 64-bit keys to 64-bit values, with open addressing. A zeroed map is empty.
 * Pack two ids into a key with map_pair(); for wider keys, see intern.h.
 */
#pragma once

#include "common/base/base.h"

struct map_entry {
	uint64_t key;
	uint64_t value;
};

struct map {
	/* Key 0 marks a free slot, so that key's own entry is kept apart. */
	struct map_entry *slots;
	struct map_entry zero;
	bool has_zero;
	size_t capacity;
	size_t count;
};

void map_deinit(struct map *map);
#define AUTO_MAP AUTO(map_deinit)

/* Removes every entry and keeps the memory. */
void map_clear(struct map *map);

/* The address of a key's value, or NULL. Addresses last until the map next changes. */
uint64_t *map_find(const struct map *map, uint64_t key);
/* The same, but adds a missing key with the value 0. NULL when memory runs out. */
uint64_t *map_slot(struct map *map, uint64_t key);
void map_remove(struct map *map, uint64_t key);

/* Visits the entries in no order: start `position` at 0 and call until NULL. */
const struct map_entry *map_next(const struct map *map, size_t *position);

/* A key's value, or 0. */
static inline uint64_t map_get(const struct map *map, uint64_t key)
{
	const uint64_t *value = map_find(map, key);
	return value ? *value : 0;
}

/* For a map whose values are pointers, none of them NULL. */
static inline void *map_get_pointer(const struct map *map, uint64_t key)
{
	return (void *)(uintptr_t)map_get(map, key);
}

static inline void *map_next_pointer(const struct map *map, size_t *position)
{
	const struct map_entry *entry = map_next(map, position);
	return entry ? (void *)(uintptr_t)entry->value : NULL;
}

static inline MUST_CHECK bool map_put(struct map *map, uint64_t key, uint64_t value)
{
	uint64_t *slot = map_slot(map, key);
	if (slot)
		*slot = value;
	return slot != NULL;
}

static inline uint64_t map_pair(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

/* Spreads a word's bits over the whole result. */
static inline uint64_t hash_word(uint64_t word)
{
	word = (word ^ word >> 32) * UINT64_C(0x9e3779b97f4a7c15);
	word = (word ^ word >> 29) * UINT64_C(0x9e3779b97f4a7c15);
	return word ^ word >> 32;
}

/* Starts to bring a key's slot into the CPU's cache, for a look-up that follows soon. */
static inline void map_prefetch(const struct map *map, uint64_t key)
{
	if (map->capacity)
		prefetch(&map->slots[hash_word(key) & (map->capacity - 1)]);
}
