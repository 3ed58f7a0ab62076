#include "format/trace/epoch.h"

void id_map_deinit(struct id_map *map)
{
	free(map->rows);
	*map = (struct id_map){ 0 };
}

static size_t capacity_for(uint32_t count)
{
	return count > 1 ? BIT(32 - __builtin_clz(count - 1)) : 1;
}

bool id_map_extend(struct id_map *map, uint32_t id, uint32_t row)
{
	if (id == 1) {
		*map = (struct id_map){ .base = row - 1, .last_id = 1 };
		return true;
	}
	if (!map->rows || id > capacity_for(map->last_id)) {
		uint32_t *rows = reallocarray(map->rows, capacity_for(id), sizeof(*rows));
		if (!rows)
			return false;
		for (uint32_t i = 0; !map->rows && i < map->last_id; i++)
			rows[i] = map->base + i + 1;
		map->rows = rows;
	}
	memset(map->rows + map->last_id, 0, (id - map->last_id) * sizeof(*map->rows));
	map->rows[id - 1] = row;
	map->last_id = id;
	return true;
}

void epoch_forget(struct epoch *epoch, uint64_t tables)
{
	for (enum trace_table table = 0; table < TRACE_TABLE_COUNT; table++) {
		if (tables & BIT(table))
			id_map_deinit(&epoch->ids[table]);
	}
}

static void translate_ids(struct id_map map, uint64_t *values, size_t count)
{
	if (!map.rows) {
		for (size_t i = 0; i < count; i++)
			values[i] =
				values[i] - 1 < map.last_id ? (uint32_t)(map.base + values[i]) : 0;
		return;
	}
	for (size_t i = 0; i < count; i++)
		values[i] = values[i] - 1 < map.last_id ? map.rows[values[i] - 1] : 0;
}

static struct error *translate_id_lists(const struct id_map *map, const uint64_t *ends,
					size_t count, struct buffer *bytes)
{
	for (size_t i = 0; i < count; i++) {
		if (ends[i] % sizeof(uint32_t))
			return error_new("a list of ids ends within an id");
	}
	uint32_t *list = (void *)bytes->data;
	for (size_t i = 0; i < bytes->size / sizeof(*list); i++)
		list[i] = id_map_row(map, list[i]);
	return NULL;
}

struct error *epoch_translate(struct epoch *epoch, const struct schema *schema,
			      enum trace_table kept_table, struct table_decoder *decoder)
{
	for (size_t i = 0; i < schema->field_count; i++) {
		const struct field *field = &schema->fields[i];
		if (!field->target || !(decoder->present & BIT(i)))
			continue;
		const struct id_map *map = epoch_ids(epoch, field->target);
		uint64_t *values = decoder->values[i].items;
		if (field->kind == FIELD_IDS)
			TRY(translate_id_lists(map, values, decoder->columns.count,
					       &decoder->bytes[i]));
		else if (field->target != kept_table)
			translate_ids(*map, values,
				      decoder->columns.row_masks[i] ? decoder->columns.count : 1);
	}
	return NULL;
}
