/*
 * An epoch's ids as they are stored, and the rows of the loaded trace that they stand for. The
 * first epoch of the first file is loaded in order, so its maps are ranges and take no memory.
 */
#pragma once

#include <pthread.h>

#include "format/trace/decoder.h"

/* A zeroed map knows no id. */
struct id_map {
	/* By id less 1. While this is NULL, an id's row is `base` plus the id. */
	uint32_t *rows;
	uint32_t base;
	uint32_t last_id;
};

void id_map_deinit(struct id_map *map);

/* Ids must rise. Those that are passed over were lost, and stand for row 0. */
MUST_CHECK bool id_map_extend(struct id_map *map, uint32_t id, uint32_t row);

static inline uint32_t id_map_row(const struct id_map *map, uint64_t id)
{
	if (id - 1 >= map->last_id)
		return 0;
	return map->rows ? map->rows[id - 1] : map->base + (uint32_t)id;
}

/* The same as id_map_extend(), without a call in the usual cases. */
static inline MUST_CHECK bool id_map_add(struct id_map *map, uint32_t id, uint32_t row)
{
	/* The array's capacity is a power of two. */
	bool fits = map->rows ? map->last_id & (map->last_id - 1) : row == map->base + id;
	if (!fits || id != map->last_id + 1)
		return id_map_extend(map, id, row);
	if (map->rows)
		map->rows[id - 1] = row;
	map->last_id = id;
	return true;
}

struct epoch {
	/* The recording's first epoch, which has the ids that outlive epochs. */
	struct epoch *first;
	/* Its chunks, as a range of the trace's blocks. */
	uint32_t first_block;
	uint32_t block_count;
	/*
	 * The BIT() of each table whose map is not kept, but made again while the epoch has
	 * readers: see borrowed_ids.h. The lock guards that, and their count.
	 */
	uint64_t transient_tables;
	pthread_mutex_t lock;
	uint32_t readers;
	struct id_map ids[TRACE_TABLE_COUNT];
};

static inline struct id_map *epoch_ids(struct epoch *epoch, enum trace_table table)
{
	return &(schema_of(table)->flags & TABLE_OUTLIVES_EPOCHS ? epoch->first : epoch)
			->ids[table];
}

/* Frees the maps of a set of tables. */
void epoch_forget(struct epoch *epoch, uint64_t tables);

/* Translates the ids in the columns that were just decoded, except those of `kept_table`. */
MUST_CHECK struct error *epoch_translate(struct epoch *epoch, const struct schema *schema,
					 enum trace_table kept_table,
					 struct table_decoder *decoder);
