#include "common/base/intern.h"

#include <xxhash.h>

void intern_table_deinit(struct intern_table *table)
{
	vector_deinit(&table->keys);
	map_deinit(&table->ids_by_hash);
	arena_deinit(&table->storage);
}

/* Keys whose hashes collide take the next free hash value, which a miss leaves in `hash`. */
static bool search(const struct intern_table *table, struct span key, uint64_t *hash, uint32_t *ret)
{
	for (*hash = XXH3_64bits(key.data, key.size);; ++*hash) {
		const uint64_t *id = map_find(&table->ids_by_hash, *hash);
		if (!id)
			return false;
		if (span_equal(table->keys.items[*id], key)) {
			*ret = (uint32_t)*id;
			return true;
		}
	}
}

bool intern_find(const struct intern_table *table, struct span key, uint32_t *ret)
{
	uint64_t hash;
	return search(table, key, &hash, ret);
}

bool intern(struct intern_table *table, struct span key, uint32_t *ret)
{
	uint64_t hash;
	if (search(table, key, &hash, ret))
		return true;
	size_t id = table->keys.count;
	const char *copy = arena_copy(&table->storage, key);
	if (!copy || id >= UINT32_MAX || !vector_reserve(&table->keys, id + 1) ||
	    !map_put(&table->ids_by_hash, hash, id))
		return false;
	table->keys.items[table->keys.count++] = span_of(copy, key.size);
	*ret = (uint32_t)id;
	return true;
}
