/* Formulas, scaling, and the parts of libpmrec that need no kernel. */
#include <math.h>
#include <pthread.h>

#include "common/base/clock.h"
#include "record/region/collector.h"
#include "record/region/user_page.h"
#include "record/stat/results.h"
#include "tests/unit/unit.h"

static struct error *evaluate(const char *text, double *ret)
{
	const char *items[] = { "a", "b", "a-b", "cpu/event=1/u", "minor" };
	const double values[] = { 8, 2, 100, 5, 7 };
	const string_vector names = { .items = items, .count = ARRAY_SIZE(items) };
	AUTO_ARENA struct arena storage = { 0 };
	const struct formula *formula;
	TRY(formula_parse(text, &names, &storage, &formula));
	*ret = formula_evaluate(formula, values);
	return NULL;
}

static void formulas_follow_arithmetic(UNUSED void **state)
{
	static const struct {
		const char *text;
		double value;
	} cases[] = {
		{ "1 + 2 * 3", 7 },	{ "(1 + 2) * 3", 9 },	{ "a / b / 2", 2 },
		{ "a - b - 1", 5 },	{ "a-b", 100 },		{ "b-a", -6 },
		{ "-A * -B", 16 },	{ "1e3 * .5", 500 },	{ "cpu/event=1/u/b", 2.5 },
		{ "min(a, minor)", 7 }, { "MAX(0, b - a)", 0 },
	};
	double value = 0;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_ok(evaluate(cases[i].text, &value));
		assert_float_equal(value, cases[i].value, 0);
	}
	assert_ok(evaluate("max(1, a / 0)", &value));
	assert_true(isnan(value));
}

static void faulty_formulas_are_explained(UNUSED void **state)
{
	double value;
	assert_error(evaluate("", &value), "at the end");
	assert_error(evaluate("(a", &value), "expected )");
	assert_error(evaluate("a b", &value), "at 'b'");
	assert_error(evaluate("ab", &value), "'ab' is neither");
	assert_error(evaluate("1e999", &value), "a number");
	char text[2000] = "";
	memset(text, '(', 100);
	assert_error(evaluate(text, &value), "nests");
	for (size_t i = 0; i < sizeof(text) - 1; i++)
		text[i] = i % 2 ? '+' : '1';
	assert_error(evaluate(text, &value), "parts");
}

static void damaged_groups_are_refused_or_read(UNUSED void **state)
{
	static const char sample[] = "description = x\n[events]\na = cs\ncpu/event=1/\n[metrics]\n"
				     "m [%] = min(a, -1) / (seconds + 2)\n[events together]\nb\n";
	uint64_t seed = 1, accepted = 0;
	for (int round = 0; round < 5000; round++) {
		char text[sizeof(sample)];
		memcpy(text, sample, sizeof(text));
		for (int i = 0; i < 3; i++)
			text[random_next(&seed) % sizeof(text)] =
				sample[random_next(&seed) % sizeof(text)];
		AUTO_METRIC_GROUP struct metric_group group;
		struct error *err =
			metric_group_parse(&group, "g", span_of(text, sizeof(text) - 1));
		accepted += !err;
		assert_true(err ? err->message[0] == 'g' : group.recipes.items[0].events.count > 0);
		error_destroy(err);
	}
	assert_in_range(accepted, 1, 4999);
}

static struct series series_of(const struct reading *readings, size_t count)
{
	struct measure measure = { .name = "event", .unit = "", .supported = true };
	const struct plan plan = { .measures = { .items = &measure, .count = 1 } };
	AUTO_RESULTS struct results results = { .plan = &plan };
	struct count_place *place;
	assert_ok(results_place(&results, EVERYWHERE, &place));
	for (size_t i = 0; i < count; i++)
		count_sum_add(&place->sums[0], readings[i], 1);
	results_close_run(&results, 1);
	return place->series[0];
}

static void counts_are_scaled_by_their_own_times(UNUSED void **state)
{
	const struct reading readings[] = { { 100, 40, 10 }, { 30, 40, 40 }, { 0, 80, 0 } };
	struct series two = series_of(readings, 2);
	assert_float_equal(two.mean, 430, 0);
	assert_float_equal(two.running, 0.625, 0);
	assert_float_equal(series_of(readings, 3).mean, 860, 0);
	assert_int_equal(series_of(readings + 2, 1).status, VALUE_NOT_COUNTED);
	assert_int_equal(series_of(&(struct reading){ 0 }, 1).status, VALUE_COUNTED);
}

static struct perf_event_mmap_page page;

/* A 48-bit counter just short of overflow. The first read is overtaken by a context switch. */
static bool simulated_counter(uint32_t number, uint64_t *ret)
{
	assert_int_equal(number, 2);
	if (page.lock == 0) {
		page.lock += 2;
		page.offset = 1000;
		*ret = 77;
	} else {
		*ret = BIT(48) - 10;
	}
	return true;
}

static uint64_t simulated_clock(void)
{
	return 4000;
}

static void the_user_page_is_read_as_the_kernel_documents(UNUSED void **state)
{
	const struct counter_registers registers = { simulated_counter, simulated_clock };
	page = (struct perf_event_mmap_page){ .index = 3,
					      .pmc_width = 48,
					      .time_enabled = 500,
					      .time_running = 200,
					      .time_mult = 1,
					      .time_shift = 1,
					      .time_offset = -1950 };
	struct reading reading = { 0 };
	assert_false(user_page_read(&page, registers, &reading));
	page.cap_user_rdpmc = page.cap_user_time = 1;
	assert_true(user_page_read(&page, registers, &reading));
	assert_memory_equal(&reading, (&(struct reading){ 990, 550, 250 }), sizeof(reading));

	page.cap_user_time = 0;
	assert_false(user_page_read(&page, registers, &reading));
	page.time_running = page.time_enabled;
	assert_true(user_page_read(&page, registers, &reading));
	page.index = 0;
	assert_false(user_page_read(&page, registers, &reading));
}

#define WRITERS 3
#define CALLS (CHANNEL_RING_CELLS / 4)

static void *write_marks(void *pointer)
{
	struct region_channel *channel = pointer;
	size_t index = channel->slots_taken++;
	struct channel_slot *slot = channel_slot_at(channel, 0, index);
	slot->tid = index;
	slot->ready = 1;
	for (uint64_t i = 0; i < 2 * CALLS; i++) {
		while (!channel_put_mark(channel,
					 mark_of(clock_now_ns(CLOCK_MONOTONIC), index, i % 2)))
			sched_yield();
	}
	return NULL;
}

static void marks_keep_their_order_round_the_ring(UNUSED void **state)
{
	AUTO_COLLECTOR struct collector collector;
	assert_ok(collector_init(&collector, CHANNEL_MARKS, "", 0));
	uint64_t start_ns = clock_now_ns(CLOCK_MONOTONIC);
	pthread_t writers[WRITERS];
	for (size_t i = 0; i < WRITERS; i++)
		pthread_create(&writers[i], NULL, write_marks, collector.channel);
	uint64_t seen[WRITERS] = { 0 }, latest_ns[WRITERS] = { 0 };
	for (uint64_t left = 2 * CALLS * WRITERS; left; left--) {
		struct region_mark mark;
		while (!collector_next_mark(&collector, &mark))
			sched_yield();
		assert_int_equal(mark.is_end, seen[mark.tid]++ % 2);
		assert_true(mark.time_ns >= MAX(start_ns, latest_ns[mark.tid]));
		latest_ns[mark.tid] = mark.time_ns;
	}
	for (size_t i = 0; i < WRITERS; i++)
		pthread_join(writers[i], NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(formulas_follow_arithmetic),
		cmocka_unit_test(faulty_formulas_are_explained),
		cmocka_unit_test(damaged_groups_are_refused_or_read),
		cmocka_unit_test(counts_are_scaled_by_their_own_times),
		cmocka_unit_test(the_user_page_is_read_as_the_kernel_documents),
		cmocka_unit_test(marks_keep_their_order_round_the_ring),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
