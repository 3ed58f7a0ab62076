/* What makes the format extensible and its reader small: the schema's rules, and finding rows. */
#include "tests/unit/unit.h"

#include "common/base/row_index.h"
#include "format/trace/epoch.h"
#include "format/trace/table_order.h"

#define REFERS_TO(table)                                                             \
	.fields = (const struct field[]){ { .kind = FIELD_ID, .target = (table) } }, \
	.field_count = 1

static void tables_leave_after_those_they_refer_to(UNUSED void **state)
{
	/* 1 -> 5 -> 2, which refers to itself; and 3 and 4 refer to each other. */
	const struct schema schemas[] = {
		[1] = { REFERS_TO(5) }, [2] = { REFERS_TO(2) }, [3] = { REFERS_TO(4) },
		[4] = { REFERS_TO(3) }, [5] = { REFERS_TO(2) },
	};
	struct table_order order;
	table_order_init(&order, schemas, ARRAY_SIZE(schemas));
	const uint8_t tables[] = { 0, 2, 3, 4, 5, 1 };
	const uint64_t circles[] = { 0, 0, 0, BIT(4), BIT(3), 0 };
	assert_memory_equal(order.tables, tables, sizeof(tables));
	assert_memory_equal(order.circles, circles, sizeof(circles));
}

/* Whoever adds a table learns here what the reader relies on. */
static void every_schema_keeps_the_rules(UNUSED void **state)
{
	for (enum trace_table table = TRACE_END + 1; table < TRACE_TABLE_COUNT; table++) {
		const struct schema *schema = schema_of(table);
		assert_in_range(schema->row_size, 1, sizeof(union trace_row));
		assert_in_range(schema->field_count, 1, TABLE_MAX_COLUMNS);
		if (schema->flags & (TABLE_HAS_IDS | TABLE_MERGED | TABLE_SORTED))
			assert_true(schema->vector_offset && !(schema->flags & TABLE_SCANNED));
		if (schema->flags & TABLE_MERGED)
			assert_true(schema->row_size % sizeof(uint64_t) == 0 &&
				    !schema->recording_offset);
		if (schema->flags & TABLE_SORTED)
			assert_true(schema->fields->target == TRACE_MODULES &&
				    !schema->fields->offset);
		for (size_t i = 0; i < schema->field_count; i++) {
			const struct field *field = &schema->fields[i];
			assert_true(!field->target ||
				    schema_of(field->target)->flags & TABLE_HAS_IDS);
			assert_false(field->kind == FIELD_IDS && field->target == table);
			assert_false(field->kind == FIELD_TEXT && schema->flags & TABLE_SCANNED);
			assert_false(i <= COLUMN_CPU && field->transform == TRANSFORM_LANE_DELTA);
		}
	}
}

static void a_row_index_finds_the_first_of_equal_rows(UNUSED void **state)
{
	AUTO_VECTOR u64_vector words = { 0 };
	AUTO_MAP struct map firsts = { 0 };
	AUTO(row_index_deinit) struct row_index index = { 0 };
	uint64_t seed = 5;
	for (size_t i = 0; i < 50000; i++) {
		uint64_t key = random_next(&seed) % 30000, *first = map_slot(&firsts, key);
		assert_non_null(first);
		*first = *first ?: words.count + 1;
		struct rows rows = { words.items, words.count, sizeof(key), sizeof(key) };
		/* Some rows are appended without the index, repeats too. */
		bool is_placed = i % 1000 >= 100;
		if (is_placed)
			assert_int_equal(row_index_place(&index, rows, &key), *first - 1);
		if (!is_placed || *first > words.count)
			assert_true(vector_push(&words, key));
	}
	struct rows rows = { words.items, words.count, sizeof(uint64_t), sizeof(uint64_t) };
	for (uint64_t key = 0; key < 31000; key++)
		assert_int_equal(row_index_find(&index, rows, &key),
				 (uint32_t)(map_get(&firsts, key) - 1));
}

static void an_id_map_is_a_range_until_its_rows_are_not(UNUSED void **state)
{
	AUTO(id_map_deinit) struct id_map map = { 0 };
	uint32_t expected[200] = { 0 };
	for (uint32_t id = 1; id < 190; id += id < 60 ? 1 : id % 7 + 1) {
		assert_true(!map.rows == (id <= 41));
		expected[id] = id <= 40 ? id + 9 : id * 31 % 17;
		assert_true(id_map_add(&map, id, expected[id]));
		for (uint32_t each = 0; each < ARRAY_SIZE(expected); each++)
			assert_int_equal(id_map_row(&map, each), expected[each]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(tables_leave_after_those_they_refer_to),
		cmocka_unit_test(every_schema_keeps_the_rules),
		cmocka_unit_test(a_row_index_finds_the_first_of_equal_rows),
		cmocka_unit_test(an_id_map_is_a_range_until_its_rows_are_not),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
