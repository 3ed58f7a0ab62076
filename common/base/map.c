#include "common/base/map.h"

void map_deinit(struct map *map)
{
	free(map->slots);
	*map = (struct map){ 0 };
}

void map_clear(struct map *map)
{
	if (map->count && map->slots)
		memset(map->slots, 0, map->capacity * sizeof(*map->slots));
	map->has_zero = false;
	map->count = 0;
}

/* The slot that holds the key, or the free one where it belongs. */
static struct map_entry *probe(const struct map *map, uint64_t key)
{
	size_t mask = map->capacity - 1;
	size_t index = hash_word(key) & mask;
	while (map->slots[index].key && map->slots[index].key != key)
		index = (index + 1) & mask;
	return &map->slots[index];
}

uint64_t *map_find(const struct map *map, uint64_t key)
{
	if (key == 0)
		return map->has_zero ? (uint64_t *)&map->zero.value : NULL;
	if (!map->capacity)
		return NULL;
	struct map_entry *entry = probe(map, key);
	return entry->key ? &entry->value : NULL;
}

static bool grow(struct map *map)
{
	struct map grown = *map;
	grown.capacity = map->capacity ? map->capacity * 2 : 16;
	grown.slots = calloc_written(grown.capacity, sizeof(*grown.slots));
	if (!grown.slots)
		return false;
	for (size_t i = 0; i < map->capacity; i++) {
		if (map->slots[i].key)
			*probe(&grown, map->slots[i].key) = map->slots[i];
	}
	free(map->slots);
	*map = grown;
	return true;
}

uint64_t *map_slot(struct map *map, uint64_t key)
{
	uint64_t *value = map_find(map, key);
	if (value)
		return value;
	if (key && map->count * 4 >= map->capacity * 3 && !grow(map))
		return NULL;
	struct map_entry *entry = key ? probe(map, key) : &map->zero;
	*entry = (struct map_entry){ .key = key };
	map->has_zero |= key == 0;
	map->count++;
	return &entry->value;
}

void map_remove(struct map *map, uint64_t key)
{
	if (!map_find(map, key))
		return;
	map->count--;
	if (key == 0) {
		map->has_zero = false;
		return;
	}
	/* Move later entries of the run back over the hole, so that no probe stops early. */
	size_t mask = map->capacity - 1;
	size_t hole = probe(map, key) - map->slots;
	for (size_t i = (hole + 1) & mask; map->slots[i].key; i = (i + 1) & mask) {
		size_t home = hash_word(map->slots[i].key) & mask;
		if (((i - home) & mask) >= ((i - hole) & mask)) {
			map->slots[hole] = map->slots[i];
			hole = i;
		}
	}
	map->slots[hole].key = 0;
}

const struct map_entry *map_next(const struct map *map, size_t *position)
{
	while (*position < map->capacity) {
		const struct map_entry *entry = &map->slots[(*position)++];
		if (entry->key)
			return entry;
	}
	return (*position)++ == map->capacity && map->has_zero ? &map->zero : NULL;
}
