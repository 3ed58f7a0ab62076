/*
 * Gives each distinct run of bytes a dense id, counted from 0 in order of first appearance.
 * Keys are strings, arrays, or structs without padding. A zeroed table is empty.
 */
#pragma once

#include "common/base/arena.h"
#include "common/base/map.h"
#include "common/base/vector.h"

struct intern_table {
	/* By id. Each is a copy that never moves, aligned to eight bytes, with a NUL behind it. */
	VECTOR(struct span) keys;
	struct map ids_by_hash;
	struct arena storage;
};

void intern_table_deinit(struct intern_table *table);
#define AUTO_INTERN_TABLE AUTO(intern_table_deinit)

/* False when memory runs out. The key was new if its id equals the earlier `keys.count`. */
MUST_CHECK bool intern(struct intern_table *table, struct span key, uint32_t *ret);
bool intern_find(const struct intern_table *table, struct span key, uint32_t *ret);

static inline const char *intern_text(const struct intern_table *table, uint32_t id)
{
	return (const char *)table->keys.items[id].data;
}
