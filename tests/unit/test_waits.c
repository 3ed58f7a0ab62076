/* Scripted switches, wake-ups and readings of /proc, played through the pipeline and read back. */
#include "tests/unit/unit.h"

#include "common/base/syscall_name.h"
#include "format/ingest/ingest.h"
#include "format/trace/scan.h"

#define PID 1
#define MS NS_PER_MS

struct rig {
	struct buffer bytes;
	struct trace_writer *writer;
	struct ingest *ingest;
	struct trace *trace;
	VECTOR(struct trace_sample) waits;
	/* By the table of states. */
	uint64_t blocked_ns, blocks;
};

static void rig_init(struct rig *rig, bool are_thinned, size_t epoch_limit)
{
	*rig = (struct rig){ 0 };
	assert_ok(trace_writer_create_in_memory(&rig->bytes, &rig->writer));
	struct ingest_options options = { .arch = ARCH_X86_64,
					  .waits.are_thinned = are_thinned,
					  .epoch_limit = epoch_limit };
	assert_ok(ingest_create(&options, rig->writer, &rig->ingest));
	uint32_t id;
	struct trace_event event = { .name = "off-cpu", .flags = EVENT_OFF_CPU };
	assert_ok(ingest_add_event(rig->ingest, &event, &id));
}

static void rig_deinit(struct rig *rig)
{
	ingest_destroy(rig->ingest);
	trace_writer_destroy(rig->writer);
	trace_destroy(rig->trace);
	buffer_deinit(&rig->bytes);
	vector_deinit(&rig->waits);
}

static void change(struct rig *rig, uint64_t time_ns, enum change_kind kind, uint64_t until_ns)
{
	struct task_change input = { kind, PID, PID, .time_ns = time_ns, .until_ns = until_ns };
	assert_ok(ingest_push_change(rig->ingest, &input));
	assert_ok(ingest_advance(rig->ingest, time_ns));
}

static void detail(struct rig *rig, struct wait_detail input)
{
	input.tid = PID;
	assert_ok(ingest_apply_wait_detail(rig->ingest, &input));
	assert_ok(ingest_advance(rig->ingest, input.time_ns));
}

/* With odds, the wait is kept, and has a stack that is just `place`. */
static void block(struct rig *rig, uint64_t time_ns, uint64_t place, uint32_t odds)
{
	struct sample stack = { PID,
				PID,
				{ .event = 1, .time_ns = time_ns, .period = odds },
				.has_ip = true,
				.ip = place };
	if (odds)
		assert_ok(ingest_push_sample(rig->ingest, &stack));
	change(rig, time_ns, CHANGE_BLOCK, 0);
}

static void wake(struct rig *rig, uint64_t time_ns, const char *waker)
{
	detail(rig, (struct wait_detail){ DETAIL_WAKE, .time_ns = time_ns, .cause = CAUSE_THREAD,
					  .waker = { 2, 2, waker } });
}

/* A reading of the sleeping thread, which finds it in the system call of that number. */
static void read_asleep(struct rig *rig, uint64_t start_ns, uint64_t end_ns, uint32_t call)
{
	detail(rig, (struct wait_detail){ DETAIL_SLEEPER, .time_ns = end_ns,
					  .syscall = syscall_of_number(call, false),
					  .reading_began_ns = start_ns,
					  .stack = &(struct sample){ 0 } });
}

static void read_back(struct rig *rig)
{
	assert_ok(ingest_finish(rig->ingest, 0));
	assert_ok(trace_writer_finish(rig->writer));
	assert_ok(trace_create(&rig->trace));
	assert_ok(trace_feed(rig->trace, buffer_span(&rig->bytes)));
	AUTO_TRACE_SCAN struct trace_scan samples, states;
	trace_scan_init(&samples, rig->trace, TRACE_SAMPLES);
	trace_scan_init(&states, rig->trace, TRACE_STATES);
	for (struct trace_sample row; trace_scan_next(&samples, &row);)
		assert_true(vector_push(&rig->waits, row));
	for (struct trace_state row, last = { 0 }; trace_scan_next(&states, &row); last = row) {
		assert_true(row.time_ns >= last.time_ns);
		rig->blocked_ns += last.state == THREAD_BLOCKED ? row.time_ns - last.time_ns : 0;
		rig->blocks += row.state == THREAD_BLOCKED;
	}
}

static void a_reading_counts_only_within_one_wait(UNUSED void **state)
{
	AUTO(rig_deinit) struct rig rig;
	rig_init(&rig, false, 0);
	block(&rig, 10, 0, 0);
	read_asleep(&rig, 11, 12, 7);
	change(&rig, 20, CHANGE_RUN, 0);
	/* The thread wakes during this reading, and is asleep again by its end. */
	block(&rig, 30, 0, 0);
	change(&rig, 40, CHANGE_RUN, 0);
	block(&rig, 41, 0, 0);
	read_asleep(&rig, 39, 42, 8);
	change(&rig, 50, CHANGE_RUN, 0);
	/* It is running by the end of this one. */
	read_asleep(&rig, 49, 51, 9);
	block(&rig, 60, 0, 0);
	change(&rig, 70, CHANGE_RUN, 0);
	read_back(&rig);
	assert_int_equal(rig.waits.count, 4);
	for (size_t i = 0; i < 4; i++)
		assert_int_equal(rig.waits.items[i].syscall, i ? 0 : syscall_of_number(7, false));
}

static void a_wake_up_before_the_switch_yields_to_a_later_one(UNUSED void **state)
{
	AUTO(rig_deinit) struct rig rig;
	rig_init(&rig, false, 0);
	change(&rig, 1, CHANGE_RUN, 0);
	wake(&rig, 9, "early");
	block(&rig, 10, 0, 0);
	change(&rig, 20, CHANGE_RUN, 0);
	wake(&rig, 29, "in vain");
	block(&rig, 30, 0, 0);
	wake(&rig, 35, "late");
	change(&rig, 40, CHANGE_RUN, 0);
	read_back(&rig);
	const struct trace_sample *waits = rig.waits.items;
	assert_int_equal(rig.waits.count, 2);
	assert_string_equal(rig.trace->threads.items[waits[0].waker].comm, "early");
	assert_string_equal(rig.trace->threads.items[waits[1].waker].comm, "late");
	assert_int_equal(waits[1].period, 5);
}

static void the_time_of_a_gap_belongs_to_no_wait(UNUSED void **state)
{
	AUTO(rig_deinit) struct rig rig;
	rig_init(&rig, false, 0);
	block(&rig, 10, 0xa, 1);
	change(&rig, 15, CHANGE_GAP, 100);
	block(&rig, 50, 0xb, 1);
	change(&rig, 200, CHANGE_RUN, 0);
	read_back(&rig);
	assert_int_equal(rig.waits.count, 1);
	assert_int_equal(rig.waits.items[0].period, 5);
	assert_int_equal(rig.blocked_ns, 5);
}

static uint64_t time_at(const struct rig *rig, uint64_t place)
{
	uint64_t total_ns = 0;
	vector_for_each(wait, &rig->waits) {
		uint32_t frame = rig->trace->stacks.items[wait->stack].frame;
		total_ns += rig->trace->frames.items[frame].offset == place ? wait->period : 0;
	}
	return total_ns;
}

/* Weights by count alone would give the two places equal shares, and by odds alone no exact sum. */
static void thinned_waits_share_out_their_time(UNUSED void **state)
{
	AUTO(rig_deinit) struct rig rig;
	rig_init(&rig, true, 0);
	uint64_t now_ns = 1;
	for (uint64_t i = 0; i < 200000; i++) {
		bool is_long = i % 2;
		uint32_t odds = is_long ? 10 : 40;
		block(&rig, now_ns, 0xa + is_long, hash_word(i) % odds ? 0 : odds);
		change(&rig, now_ns += is_long ? 9000 : 1000, CHANGE_RUN, 0);
	}
	read_back(&rig);
	assert_in_range(rig.waits.count, 10000, 15000);
	assert_int_equal(time_at(&rig, 0xa) + time_at(&rig, 0xb), rig.blocked_ns);
	assert_in_range(time_at(&rig, 0xa), 95 * MS, 105 * MS);
}

/* Flushes and new epochs fall anywhere, and records come in orders that no kernel would give. */
static void samples_agree_with_states_in_any_history(UNUSED void **state)
{
	for (uint64_t seed = 0; seed < 40; seed++) {
		AUTO(rig_deinit) struct rig rig;
		rig_init(&rig, seed % 2, seed % 4 / 2);
		uint64_t now_ns = 1, count = 0, total_ns = 0;
		for (uint64_t step = 0; step < 1000; step++) {
			uint64_t random = hash_word(seed << 32 | step);
			block(&rig, now_ns += 1 + random % 1000, step, (random >> 16) % 4);
			now_ns += 1 + (hash_word(random) >> (34 + random % 29));
			change(&rig, now_ns, CHANGE_NONE, 0);
			if (random >> 20 & 1)
				assert_ok(ingest_flush(rig.ingest));
			if (random >> 21 & 1)
				wake(&rig, ++now_ns, "waker");
			if ((random >> 22) % 16 == 0)
				change(&rig, ++now_ns, CHANGE_GAP, 0);
			if (random >> 30 & 1)
				assert_ok(ingest_flush(rig.ingest));
			change(&rig, ++now_ns, CHANGE_RUN, 0);
		}
		read_back(&rig);
		vector_for_each(wait, &rig.waits) {
			count += wait->waited_ns ? 0 : wait->wait_count ?: 1;
			total_ns += wait->period;
		}
		assert_int_equal(count, rig.blocks);
		assert_int_equal(total_ns, rig.blocked_ns);
	}
}

static void system_calls_have_their_architectures_names(UNUSED void **state)
{
	assert_string_equal(syscall_name(ARCH_X86_64, syscall_of_number(75, false)), "fdatasync");
	assert_string_equal(syscall_name(ARCH_ARM64, syscall_of_number(83, false)), "fdatasync");
	assert_string_equal(syscall_name(ARCH_ARM64, syscall_of_number(441, false)),
			    "epoll_pwait2");
	assert_null(syscall_name(ARCH_X86_64, syscall_of_number(75, true)));
	assert_null(syscall_name(ARCH_X86_64, syscall_of_number(400, false)));
	assert_null(syscall_name(ARCH_X86_64, syscall_of_number(-1, false)));
	assert_true(syscall_is_futex(ARCH_ARM64, syscall_of_number(98, false)));
	assert_false(syscall_is_futex(ARCH_X86_64, syscall_of_number(98, false)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_reading_counts_only_within_one_wait),
		cmocka_unit_test(a_wake_up_before_the_switch_yields_to_a_later_one),
		cmocka_unit_test(the_time_of_a_gap_belongs_to_no_wait),
		cmocka_unit_test(thinned_waits_share_out_their_time),
		cmocka_unit_test(samples_agree_with_states_in_any_history),
		cmocka_unit_test(system_calls_have_their_architectures_names),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
