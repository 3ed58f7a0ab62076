#include "tests/unit/unit.h"

#include "common/base/buffer.h"
#include "common/base/cursor.h"
#include "common/base/intern.h"

static void map_agrees_with_an_array(UNUSED void **state)
{
	AUTO_MAP struct map map = { 0 };
	uint64_t expected[500] = { 0 }, seed = 1;
	for (int step = 0; step < 100000; step++) {
		uint64_t key = random_next(&seed) % ARRAY_SIZE(expected);
		assert_int_equal(map_get(&map, key), expected[key]);
		expected[key] = random_next(&seed) % 3;
		if (expected[key])
			assert_true(map_put(&map, key, expected[key]));
		else
			map_remove(&map, key);
	}
	size_t position = 0, seen = 0;
	for (const struct map_entry *entry; (entry = map_next(&map, &position)); seen++)
		assert_int_equal(entry->value, expected[entry->key]);
	assert_int_equal(seen, map.count);
}

static void interned_ids_are_dense_and_stable(UNUSED void **state)
{
	AUTO_INTERN_TABLE struct intern_table table = { 0 };
	for (uint32_t i = 0; i < 3000; i++) {
		char text[16];
		snprintf(text, sizeof(text), "name %u", i % 1000);
		uint32_t id;
		assert_true(intern(&table, span_of_string(text), &id));
		assert_int_equal(id, i % 1000);
		assert_string_equal(intern_text(&table, id), text);
	}
}

static void splice_replaces_a_range(UNUSED void **state)
{
	AUTO_VECTOR u32_vector numbers = { 0 };
	for (uint32_t i = 0; i < 5; i++)
		assert_true(vector_push(&numbers, i));
	assert_true(vector_splice(&numbers, 1, 3, 1));
	numbers.items[1] = 9;
	assert_int_equal(numbers.count, 3);
	assert_memory_equal(numbers.items, ((uint32_t[]){ 0, 9, 4 }), 3 * sizeof(uint32_t));
}

static void cursor_failure_is_sticky(UNUSED void **state)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	buffer_put_varint(&bytes, UINT64_MAX);
	buffer_put_text(&bytes, "no end");
	struct cursor cur = cursor_of(buffer_span(&bytes));
	assert_true(cursor_varint(&cur) == UINT64_MAX);
	assert_ok(cursor_check(&cur, "the test"));
	assert_string_equal(cursor_string(&cur), "");
	assert_int_equal(cursor_u8(&cur), 0);
	assert_error(cursor_check(&cur, "the test"), "at byte 10 of 16");

	cur = cursor_of(buffer_span(&bytes));
	assert_int_equal(cursor_array(&cur, BIT(61) + 1, 8).size, 0);
	assert_true(cur.failed);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(map_agrees_with_an_array),
		cmocka_unit_test(interned_ids_are_dense_and_stable),
		cmocka_unit_test(splice_replaces_a_range),
		cmocka_unit_test(cursor_failure_is_sticky),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
