/* The containers that ingest's stages stand on, each against a plain model of it. */
#include "tests/unit/unit.h"

#include <stdatomic.h>

#include "common/base/pool.h"
#include "format/ingest/order.h"
#include "format/ingest/space.h"

#define PAGES 96
#define PAGE 0x1000

/* A space, and for each of its pages the offset that is mapped there, or 0. */
struct modelled_space {
	struct address_space space;
	uint64_t offsets[PAGES];
};

static void assert_as_modelled(const struct modelled_space *modelled)
{
	for (uint64_t page = 0; page < PAGES; page++) {
		const struct mapping *found = address_space_find(&modelled->space, page * PAGE);
		assert_int_equal(found ? mapping_offset(found, page * PAGE) : 0,
				 modelled->offsets[page]);
	}
	size_t count = 0;
	for (const struct mapping *it = NULL; (it = address_space_next(&modelled->space, it));)
		count++;
	assert_int_equal(count, modelled->space.mapping_count);
}

static void copies_of_a_space_never_see_each_others_mappings(UNUSED void **state)
{
	AUTO(module_table_deinit) struct module_table modules;
	module_table_init(&modules, &(struct ingest_options){ 0 });
	struct module *module;
	assert_ok(module_table_add(&modules, MODULE_FILE, "/a", "a", &module));
	struct modelled_space spaces[4] = { 0 };
	uint64_t seed = 1;
	for (uint64_t step = 1; step < 4000; step++) {
		struct modelled_space *chosen = &spaces[random_next(&seed) % ARRAY_SIZE(spaces)];
		if (step % 16 == 0) {
			struct modelled_space copy =
				spaces[random_next(&seed) % ARRAY_SIZE(spaces)];
			copy.space = address_space_copy(&copy.space);
			address_space_deinit(&chosen->space, &modules);
			*chosen = copy;
		}
		uint64_t pages = 1 + random_next(&seed) % (step % 10 ? 3 : PAGES / 2);
		uint64_t first = random_next(&seed) % (PAGES - pages);
		struct mapping mapping = {
			{ .start = first * PAGE, .size = pages * PAGE, .offset = step << 32 },
			.module = module,
		};
		assert_ok(address_space_map(&chosen->space, &modules, &mapping));
		for (uint64_t i = 0; i < pages; i++)
			chosen->offsets[first + i] = (step << 32) + i * PAGE;
		for (size_t i = 0; i < ARRAY_SIZE(spaces); i++)
			assert_as_modelled(&spaces[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(spaces); i++)
		address_space_deinit(&spaces[i].space, &modules);
	assert_int_equal(module->references, 1);
}

static size_t count_own_nodes(const struct tree_node *node) // NOLINT(misc-no-recursion)
{
	if (!node || node->references > 1)
		return 0;
	return 1 + count_own_nodes(node->children[0]) + count_own_nodes(node->children[1]);
}

/* That is the order in which the kernel hands out addresses. */
static void falling_keys_keep_a_tree_low_and_a_copy_small(UNUSED void **state)
{
	struct tree_node *tree = NULL;
	for (uint64_t key = BIT(16); key > 0; key--)
		assert_true(shared_tree_put(&tree, key, key, NULL));
	assert_in_range(tree->height, 17, 24);
	struct tree_node *copy = shared_tree_copy(tree);
	assert_true(shared_tree_put(&copy, 0, 1, NULL));
	assert_in_range(count_own_nodes(copy), 1, 2 * tree->height);
	assert_int_equal(shared_tree_get(tree, 0), 0);
	shared_tree_release(tree, NULL);
	shared_tree_release(copy, NULL);
}

static void records_leave_by_time_and_then_as_they_came(UNUSED void **state)
{
	AUTO(order_queue_deinit) struct order_queue queue = { 0 };
	uint64_t seed = 1, pushed = 0, popped = 0, last_time = 0, last_number = 0;
	for (uint64_t now = 10; now <= 2000; now += 10) {
		for (int i = 0; i < 300 && now < 1900; i++) {
			uint64_t payload[256] = { ++pushed };
			struct queued_record record = { now + random_next(&seed) % 50,
							.bytes =
								span_of(payload, sizeof(payload)) };
			assert_ok(order_queue_push(&queue, record, true));
		}
		for (struct queued_record record; order_queue_pop(&queue, now, &record); popped++) {
			uint64_t number = span_u64_at(record.bytes, 0);
			assert_in_range(record.time_ns, last_time, now);
			assert_true(record.time_ns > last_time || number > last_number);
			last_time = record.time_ns;
			last_number = number;
		}
		order_queue_release(&queue, now);
	}
	assert_int_equal(popped, pushed);
	assert_int_equal(queue.bytes + queue.count + queue.blocks.count, 0);
}

#define WORKERS 8
#define TASKS 20000

struct tasks {
	uint8_t runs[TASKS];
	atomic_int busy[WORKERS];
	size_t failing;
};

static struct error *run_task(void *context, size_t index, unsigned int worker)
{
	struct tasks *tasks = context;
	bool is_shared = tasks->busy[worker]++;
	tasks->runs[index]++;
	tasks->busy[worker]--;
	return is_shared || index == tasks->failing ? error_new("task %zu failed", index) : NULL;
}

static void a_pool_has_run_each_task_once_when_its_wait_ends(UNUSED void **state)
{
	struct tasks tasks = { .failing = SIZE_MAX };
	AUTO_DESTROY(pool) struct pool *pool = NULL;
	assert_ok(pool_create(WORKERS, run_task, &tasks, &pool));
	for (size_t end = 100; end <= TASKS; end += 100) {
		pool_submit(pool, MIN(end + 50, TASKS));
		assert_ok(pool_wait(pool, end));
		for (size_t i = end - 100; i < end; i++)
			assert_int_equal(tasks.runs[i], 1);
	}
}

static void a_pool_reports_a_failure_once_and_goes_on(UNUSED void **state)
{
	struct tasks tasks = { .failing = 10 };
	AUTO_DESTROY(pool) struct pool *pool = NULL;
	assert_ok(pool_create(WORKERS, run_task, &tasks, &pool));
	assert_error(pool_wait(pool, 1000), "task 10 failed");
	assert_ok(pool_wait(pool, 1001));
	assert_int_equal(tasks.runs[1000], 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(copies_of_a_space_never_see_each_others_mappings),
		cmocka_unit_test(falling_keys_keep_a_tree_low_and_a_copy_small),
		cmocka_unit_test(records_leave_by_time_and_then_as_they_came),
		cmocka_unit_test(a_pool_has_run_each_task_once_when_its_wait_ends),
		cmocka_unit_test(a_pool_reports_a_failure_once_and_goes_on),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
