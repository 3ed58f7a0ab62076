/* Scripted histories of processes, played through the pipeline and read back from the trace. */
#include "tests/unit/unit.h"

#include <sys/mman.h>

#include "format/sources/kernel_records.h"
#include "format/trace/scan.h"

struct rig {
	struct buffer bytes;
	struct trace_writer *writer;
	struct ingest *ingest;
	struct perf_attr attr;
	struct trace *trace;
	/* What the samples read back as: "comm module+offset@address", one a line. */
	struct buffer text;
};

static void rig_init(struct rig *rig, size_t epoch_limit, uint32_t event_flags)
{
	*rig = (struct rig){ .attr = { .sample_id_all = 1, .sample_period = 1 } };
	rig->attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	assert_ok(trace_writer_create_in_memory(&rig->bytes, &rig->writer));
	struct ingest_options options = { .arch = ARCH_X86_64, .epoch_limit = epoch_limit };
	assert_ok(ingest_create(&options, rig->writer, &rig->ingest));
	uint32_t id;
	struct trace_event event = { .name = "event", .attr = rig->attr, .flags = event_flags };
	assert_ok(ingest_add_event(rig->ingest, &event, &id));
}

static void rig_deinit(struct rig *rig)
{
	ingest_destroy(rig->ingest);
	trace_writer_destroy(rig->writer);
	trace_destroy(rig->trace);
	buffer_deinit(&rig->bytes);
	buffer_deinit(&rig->text);
}

static void push(struct rig *rig, uint64_t time_ns, uint32_t pid, struct kernel_record record)
{
	record.origin = (struct record_origin){ .pid = pid, .tid = pid, .time_ns = time_ns };
	record.misc |= PERF_RECORD_MISC_USER;
	AUTO_BUFFER struct buffer bytes = { 0 };
	assert_true(kernel_record_encode(&rig->attr, &record, &bytes));
	assert_ok(kernel_records_push(rig->ingest, buffer_span(&bytes)));
}

static void map(struct rig *rig, uint64_t time_ns, uint32_t pid, uint64_t start, uint64_t size,
		const char *path)
{
	struct kernel_mmap mmap = { pid, pid, start, size, .protection = PROT_EXEC, .path = path };
	push(rig, time_ns, pid, (struct kernel_record){ .type = PERF_RECORD_MMAP2, .mmap = mmap });
}

static void exec(struct rig *rig, uint64_t time_ns, uint32_t pid, const char *name)
{
	push(rig, time_ns, pid,
	     (struct kernel_record){ PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC,
				     .comm = { pid, pid, name } });
}

static void task(struct rig *rig, uint64_t time_ns, uint32_t type, uint32_t pid, uint32_t parent)
{
	push(rig, time_ns, pid,
	     (struct kernel_record){ .type = type, .task = { pid, parent, pid, parent, time_ns } });
}

static void sample(struct rig *rig, uint64_t time_ns, uint32_t pid, uint64_t ip)
{
	push(rig, time_ns, pid,
	     (struct kernel_record){ .type = PERF_RECORD_SAMPLE, .sample.ip = ip });
}

static void mark(struct rig *rig, uint64_t time_ns, enum change_kind kind, const char *name)
{
	struct task_change change = { kind, .pid = 1, .tid = 1, .time_ns = time_ns, .name = name };
	assert_ok(ingest_push_change(rig->ingest, &change));
}

static void describe(struct rig *rig, const struct trace_sample *row)
{
	const struct trace *trace = rig->trace;
	const struct trace_frame *frame =
		&trace->frames.items[trace->stacks.items[row->stack].frame];
	buffer_printf(&rig->text, "%s %s+%jx@%jx%s", trace->threads.items[row->thread].comm,
		      trace->modules.items[frame->module].name, (uintmax_t)frame->offset,
		      (uintmax_t)trace_runtime_addr(trace, row->thread, frame),
		      frame->flags & FRAME_GUESSED ? " guessed" : "");
	if (row->period != 1)
		buffer_printf(&rig->text, " for %ju", (uintmax_t)row->period);
	for (uint32_t id = row->region; id; id = trace->regions.items[id].parent)
		buffer_printf(&rig->text, " in %s", trace->regions.items[id].name);
	buffer_put_u8(&rig->text, '\n');
}

static const char *read_back(struct rig *rig)
{
	assert_ok(ingest_finish(rig->ingest, 0));
	assert_ok(trace_writer_finish(rig->writer));
	assert_ok(trace_create(&rig->trace));
	assert_ok(trace_feed(rig->trace, buffer_span(&rig->bytes)));
	AUTO_TRACE_SCAN struct trace_scan scan;
	trace_scan_init(&scan, rig->trace, TRACE_SAMPLES);
	for (struct trace_sample row; trace_scan_next(&scan, &row);)
		describe(rig, &row);
	assert_ok(trace_scan_check(&scan));
	return buffer_text(&rig->text);
}

/* An epoch limit of 1 starts a new epoch at almost every record, which must change nothing. */
static void mappings_are_as_of_each_sample(UNUSED void **state)
{
	for (size_t epoch_limit = 0; epoch_limit < 2; epoch_limit++) {
		AUTO(rig_deinit) struct rig rig;
		rig_init(&rig, epoch_limit, 0);
		const uint64_t hits[][3] = { { 10, 1, 0x1010 }, { 21, 2, 0x1010 },
					     { 31, 1, 0x2010 }, { 32, 1, 0x3010 },
					     { 33, 2, 0x2010 }, { 34, 1, 0x9010 },
					     { 41, 2, 0x1010 }, { 51, 1, 0x1010 },
					     { 52, 1, 0x20010 } };
		for (size_t i = ARRAY_SIZE(hits); i--;)
			sample(&rig, hits[i][0], hits[i][1], hits[i][2]);
		exec(&rig, 1, 1, "parent");
		map(&rig, 2, 1, 0x1000, 0x3000, "/absent/a");
		task(&rig, 20, PERF_RECORD_FORK, 2, 1);
		map(&rig, 30, 1, 0x2000, 0x1000, "/absent/b");
		map(&rig, 30, 1, 0x9000, 0x1000, "/absent/a");
		exec(&rig, 40, 2, "child");
		map(&rig, 50, 1, 0x1000, 0x1000, "//anon");
		map(&rig, 50, 1, 0x20000, 0x1000, "//anon");
		assert_string_equal(read_back(&rig), "parent a+10@1010\n"
						     "parent a+10@1010\n"
						     "parent b+10@2010\n"
						     "parent a+2010@3010\n"
						     "parent a+1010@2010\n"
						     "parent a+10@9010\n"
						     "child [unknown]+1010@1010\n"
						     "parent a+10@1010 guessed\n"
						     "parent [JIT] tid 1+20010@20010\n");
	}
}

static void frames_differ_by_either_half_of_their_offset(UNUSED void **state)
{
	AUTO(rig_deinit) struct rig rig;
	rig_init(&rig, 0, 0);
	exec(&rig, 1, 1, "app");
	map(&rig, 2, 1, 0x1000, 0x200000000, "/absent/a");
	const uint64_t hits[] = { 0x1000, 0x100001000, 0x1001, 0x100001000, 0x1000 };
	for (size_t i = 0; i < ARRAY_SIZE(hits); i++)
		sample(&rig, 10 + i, 1, hits[i]);
	assert_string_equal(read_back(&rig), "app a+0@1000\n"
					     "app a+100000000@100001000\n"
					     "app a+1@1001\n"
					     "app a+100000000@100001000\n"
					     "app a+0@1000\n");
	/* Row 0 stands for no frame. */
	assert_int_equal(rig.trace->frames.count, 1 + 3);
}

static void a_reused_pid_inherits_nothing_from_the_dead(UNUSED void **state)
{
	AUTO(rig_deinit) struct rig rig;
	rig_init(&rig, 0, 0);
	exec(&rig, 1, 1, "init");
	for (uint32_t i = 0; i < 1000; i++) {
		char path[32];
		snprintf(path, sizeof(path), "/absent/%u", i);
		uint64_t now = 10 + i * 10;
		task(&rig, now, PERF_RECORD_FORK, 2 + i % 400, 1);
		if (i < 999)
			map(&rig, now + 1, 2 + i % 400, 0x1000, 0x1000, path);
		task(&rig, now + 2, PERF_RECORD_EXIT, 2 + i % 400, 1);
		if (i >= 998)
			sample(&rig, now + 3, 2 + i % 400, 0x1010);
		assert_ok(ingest_advance(rig.ingest, now));
	}
	assert_string_equal(read_back(&rig), "init 998+10@1010\ninit [unknown]+1010@1010\n");
}

/* What was written up to that time is thrown away. */
static void switch_writer(struct rig *rig, uint64_t time_ns)
{
	assert_ok(ingest_advance(rig->ingest, time_ns));
	assert_ok(ingest_flush(rig->ingest));
	AUTO_DESTROY(trace_writer) struct trace_writer *old = rig->writer;
	buffer_clear(&rig->bytes);
	assert_ok(trace_writer_create_in_memory(&rig->bytes, &rig->writer));
	assert_ok(ingest_switch_writer(rig->ingest, rig->writer));
}

static void a_new_writer_stands_on_its_own(UNUSED void **state)
{
	AUTO(rig_deinit) struct rig rig;
	rig_init(&rig, 0, 0);
	exec(&rig, 1, 1, "app");
	map(&rig, 2, 1, 0x1000, 0x1000, "/absent/a");
	sample(&rig, 3, 1, 0x1010);
	sample(&rig, 5, 1, 0x1010);
	switch_writer(&rig, 4);
	assert_string_equal(read_back(&rig), "app a+10@1010\n");
	assert_string_equal(rig.trace->events.items[1].name, "event");
}

static void a_new_writer_gets_only_the_processes_that_it_needs(UNUSED void **state)
{
	AUTO(rig_deinit) struct rig rig;
	rig_init(&rig, 0, 0);
	exec(&rig, 1, 1, "app");
	for (uint64_t page = 1; page <= 100; page++)
		map(&rig, 2, 1, page * 0x1000, 0x1000, "/absent/a");
	for (uint32_t child = 2; child < 50; child++) {
		task(&rig, 3, PERF_RECORD_FORK, child, 1);
		if (child % 2)
			task(&rig, 4, PERF_RECORD_EXIT, child, 1);
	}
	/* One that sleeps on, and one whose last sample comes after its exit. */
	sample(&rig, 6, 2, 0x1010);
	sample(&rig, 7, 3, 0x2010);
	switch_writer(&rig, 5);
	assert_string_equal(read_back(&rig), "app a+10@1010\napp a+10@2010\n");
	assert_int_equal(rig.trace->mappings.count, 2 * 100);
}

/* A known stack is found by its fingerprint, which must tell apart what the frames would. */
static void equal_addresses_are_other_stacks_once_the_code_is_replaced(UNUSED void **state)
{
	AUTO(rig_deinit) struct rig rig;
	rig_init(&rig, 0, 0);
	exec(&rig, 1, 1, "app");
	const uint64_t chain[] = { 0x1010, 0x9020 };
	const char *const callers[] = { "/absent/b", "/absent/c", "/absent/b" };
	map(&rig, 2, 1, 0x1000, 0x1000, "/absent/a");
	for (size_t i = 0; i < ARRAY_SIZE(callers); i++) {
		map(&rig, 10 + i, 1, 0x9000, 0x1000, callers[i]);
		struct sample typed = { 1, 1, .chain = span_of(chain, sizeof(chain)),
					.row = { 1, .flags = PERF_RECORD_MISC_USER,
						 .time_ns = 10 + i, .period = 1 } };
		assert_ok(ingest_push_sample(rig.ingest, &typed));
	}
	assert_string_equal(read_back(&rig), "app a+10@1010\napp a+10@1010\napp a+10@1010\n");
	/* Row 0, and two stacks of two frames each. */
	assert_int_equal(rig.trace->stacks.count, 1 + 4);
}

static void only_blocked_time_is_off_cpu(UNUSED void **state)
{
	AUTO(rig_deinit) struct rig rig;
	rig_init(&rig, 0, EVENT_OFF_CPU);
	struct kernel_record in = { .type = PERF_RECORD_SWITCH }, out = in, preempted = in;
	out.misc = PERF_RECORD_MISC_SWITCH_OUT;
	preempted.misc = out.misc | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
	sample(&rig, 9, 1, 0xa);
	push(&rig, 10, 1, out);
	push(&rig, 110, 1, in);
	sample(&rig, 199, 1, 0xb);
	push(&rig, 200, 1, preempted);
	push(&rig, 250, 1, in);
	push(&rig, 300, 1, out);
	push(&rig, 330, 2, in);
	assert_string_equal(read_back(&rig), ":1 [unknown]+a@a for 100\n:1 [unknown]+0@0 for 30\n");
}

static void regions_nest_for_each_thread(UNUSED void **state)
{
	AUTO(rig_deinit) struct rig rig;
	rig_init(&rig, 0, 0);
	mark(&rig, 1, CHANGE_REGION_BEGIN, "8 bytes.");
	mark(&rig, 2, CHANGE_REGION_BEGIN, "inner");
	sample(&rig, 3, 1, 1);
	sample(&rig, 3, 2, 2);
	mark(&rig, 4, CHANGE_REGION_END, "inner");
	sample(&rig, 5, 1, 3);
	assert_string_equal(read_back(&rig), ":1 [unknown]+1@1 in inner in 8 bytes.\n"
					     ":2 [unknown]+2@2\n"
					     ":1 [unknown]+3@3 in 8 bytes.\n");
}

static void losses_and_malformed_records_are_counted(UNUSED void **state)
{
	AUTO(rig_deinit) struct rig rig;
	rig_init(&rig, 0, 0);
	push(&rig, 1, 1, (struct kernel_record){ .type = PERF_RECORD_LOST, .lost.count = 7 });
	push(&rig, 2, 1,
	     (struct kernel_record){ .type = PERF_RECORD_LOST_SAMPLES, .lost.count = 2 });
	struct perf_event_header bare = { PERF_RECORD_SAMPLE, 0, sizeof(bare) };
	assert_ok(kernel_records_push(rig.ingest, span_of(&bare, sizeof(bare))));
	assert_string_equal(read_back(&rig), "");
	assert_int_equal(trace_lost_samples(rig.trace), 9);
	assert_int_equal(trace_total(rig.trace, TALLY_MALFORMED), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(mappings_are_as_of_each_sample),
		cmocka_unit_test(frames_differ_by_either_half_of_their_offset),
		cmocka_unit_test(a_reused_pid_inherits_nothing_from_the_dead),
		cmocka_unit_test(a_new_writer_stands_on_its_own),
		cmocka_unit_test(a_new_writer_gets_only_the_processes_that_it_needs),
		cmocka_unit_test(equal_addresses_are_other_stacks_once_the_code_is_replaced),
		cmocka_unit_test(only_blocked_time_is_off_cpu),
		cmocka_unit_test(regions_nest_for_each_thread),
		cmocka_unit_test(losses_and_malformed_records_are_counted),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
