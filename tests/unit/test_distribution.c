/* Percentiles in bounded memory, against those of a sorted list. */
#include "report/aggregate/distribution.h"
#include "tests/unit/unit.h"

#define COUNT 100000

static int compare_numbers(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void percentiles_are_within_a_64th_after_a_merge(UNUSED void **state)
{
	AUTO(distribution_deinit) struct distribution even = { 0 }, odd = { 0 };
	AUTO_VECTOR u64_vector all = { 0 };
	uint64_t seed = 1;
	for (size_t i = 0; i < COUNT; i++) {
		uint64_t shift = random_next(&seed) % 64, duration_ns = random_next(&seed) >> shift;
		assert_true(vector_push(&all, duration_ns));
		assert_null(distribution_add(i % 2 ? &odd : &even, duration_ns, 1, duration_ns));
	}
	assert_null(distribution_merge(&even, &odd));
	vector_sort(&all, compare_numbers);
	for (unsigned int percent = 1; percent <= 100; percent++) {
		uint64_t exact = all.items[COUNT / 100 * percent - 1];
		uint64_t found = distribution_percentile(&even, percent);
		assert_true(MAX(exact, found) - MIN(exact, found) <= exact / 64);
	}
	assert_int_equal(even.count, COUNT);
	assert_int_equal(even.max_ns, *vector_last(&all));
	assert_true(even.buckets.count < 4000);
}

static void a_few_durations_are_exact(UNUSED void **state)
{
	AUTO(distribution_deinit) struct distribution few = { 0 };
	assert_int_equal(distribution_percentile(&few, 50), 0);
	assert_null(distribution_add(&few, 213000001, 1, 213000001));
	assert_null(distribution_add(&few, 1234567, 2, 2500000));
	assert_int_equal(distribution_percentile(&few, 50), 1234567);
	assert_int_equal(distribution_percentile(&few, 99), 213000001);
	assert_int_equal(few.total_ns, 215500001);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(percentiles_are_within_a_64th_after_a_merge),
		cmocka_unit_test(a_few_durations_are_exact),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
