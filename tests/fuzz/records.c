/*
 * The kernel's records, decoded and passed through the pipeline. The input is a `struct setup`,
 * then records.
 */
#include <sys/mman.h>

#include "common/binary/unwind/unwinder.h"
#include "format/sources/kernel_records.h"
#include "tests/fuzz/trace.h"

struct setup {
	struct perf_attr attr;
	uint8_t arch;
	uint8_t event_flags;
	uint8_t keep_stacks;
	uint8_t epoch_limit;
	uint32_t records_between_flushes;
};

/* What decodes must encode to something that decodes the same. */
static void check_round_trip(const struct perf_attr *attr, struct span bytes)
{
	struct kernel_record record, again;
	AUTO_BUFFER struct buffer encoded = { 0 };
	if (!kernel_record_decode(attr, bytes, &record) ||
	    !kernel_record_encode(attr, &record, &encoded))
		return;
	REQUIRE(kernel_record_decode(attr, buffer_span(&encoded), &again));
	REQUIRE(again.type == record.type && again.origin.time_ns == record.origin.time_ns);
}

/* Region marks do not come from the kernel, but the input lays them out as if they did. */
static struct error *push_record(struct ingest *ingest, const struct perf_attr *attr,
				 struct span bytes)
{
	struct kernel_record record;
	if (!kernel_record_decode(attr, bytes, &record) ||
	    (record.type != RECORD_REGION_BEGIN && record.type != RECORD_REGION_END))
		return kernel_records_push(ingest, bytes);
	struct cursor body = cursor_of(record.body);
	struct task_change mark = {
		.kind = record.type == RECORD_REGION_BEGIN ? CHANGE_REGION_BEGIN
							   : CHANGE_REGION_END,
		.pid = record.origin.pid,
		.tid = record.origin.tid,
		.time_ns = record.origin.time_ns,
		.name = cursor_string(&body),
	};
	return ingest_push_change(ingest, &mark);
}

static struct error *push_records(struct ingest *ingest, const struct setup *setup,
				  struct cursor *cur)
{
	struct span record;
	for (uint32_t count = 1; (record = kernel_record_next(cur)).size; count++) {
		AUTO_FREE struct span copy = copy_exactly(record);
		check_round_trip(&setup->attr, copy);
		TRY(push_record(ingest, &setup->attr, copy));
		if (setup->records_between_flushes && count % setup->records_between_flushes == 0) {
			TRY(ingest_advance(ingest, ingest_progress(ingest).latest_time_ns));
			TRY(ingest_flush(ingest));
		}
	}
	return NULL;
}

static void run_records(struct span input)
{
	struct cursor cur = cursor_of(input);
	struct setup setup = CURSOR_READ(&cur, struct setup);
	AUTO_BUFFER struct buffer first = { 0 }, second = { 0 };
	AUTO_DESTROY(trace_writer) struct trace_writer *writer = NULL, *next_writer = NULL;
	REQUIRE_OK(trace_writer_create_in_memory(&first, &writer));
	REQUIRE_OK(trace_writer_create_in_memory(&second, &next_writer));
	struct ingest_options options = { .arch = setup.arch % (ARCH_ARM32 + 1),
					  .keep_stacks = setup.keep_stacks,
					  .epoch_limit = setup.epoch_limit };
	AUTO_DESTROY(ingest) struct ingest *ingest = NULL;
	REQUIRE_OK(ingest_create(&options, writer, &ingest));
	struct trace_event event = { .name = "event",
				     .flags = setup.event_flags,
				     .attr = setup.attr };
	for (uint32_t kernel_id = 1, id; kernel_id <= 2; kernel_id++) {
		REQUIRE_OK(ingest_add_event(ingest, &event, &id));
		REQUIRE_OK(ingest_add_kernel_id(ingest, kernel_id, id));
		event.leader = id;
	}
	/* No record, however wrong, may end a recording. */
	REQUIRE_OK(push_records(ingest, &setup, &cur));
	REQUIRE_OK(ingest_switch_writer(ingest, next_writer));
	REQUIRE_OK(ingest_finish(ingest, 0));
	check_trace(buffer_span(&first), true);
	check_trace(buffer_span(&second), true);
}

static void put_record(struct buffer *out, const struct perf_attr *attr,
		       struct kernel_record record)
{
	record.origin =
		(struct record_origin){ .pid = 10, .tid = 10, .time_ns = out->size, .id = 1 };
	REQUIRE(kernel_record_encode(attr, &record, out));
}

#define PUT(...) put_record(out, attr, (struct kernel_record){ __VA_ARGS__ })
#define WORDS(...) span_of((uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))

static void put_sample(struct buffer *out, const struct perf_attr *attr, uint64_t count)
{
	uint64_t registers[1 + 64] = { PERF_SAMPLE_REGS_ABI_64 };
	size_t register_count = __builtin_popcountll(attr->sample_regs_user);
	for (size_t i = 1; i <= register_count; i++)
		registers[i] = 0x400100;
	PUT(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
	    .sample = { .ip = 0x400100,
			.data_addr = 0x500000,
			.period = 100,
			.counts = WORDS(2, count, 1, 2 * count, 2),
			.callchain = WORDS(PERF_CONTEXT_KERNEL, 0xffffffff81000010,
					   PERF_CONTEXT_USER, 0x400100, 0x500010),
			.raw = span_of("1234", 4),
			.branches = WORDS(0x400010, 0x400100, 1),
			.user_regs = span_of(registers, (1 + register_count) * sizeof(uint64_t)),
			.user_stack = WORDS(0x400110, 0x400200, 0, 0) });
}

static void put_recording(struct buffer *out, const struct setup *setup)
{
	const struct perf_attr *attr = &setup->attr;
	buffer_put(out, setup, sizeof(*setup));
	PUT(PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, .comm = { 10, 10, "app" });
	PUT(PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL,
	    .mmap = { KERNEL_PID, 0, 0xffffffff81000000, 0x1000,
		      .path = "[kernel.kallsyms]_text" });
	PUT(PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER,
	    .mmap = { 10, 10, 0x400000, 0x2000, .protection = PROT_EXEC, .path = "/no/app" });
	PUT(PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER,
	    .mmap = { 10, 10, 0x500000, 0x1000, .protection = PROT_EXEC, .path = "//anon" });
	PUT(PERF_RECORD_KSYMBOL, .symbol = { 0xffffffffc0000000, 64, 1, 0, "bpf_prog" });
	PUT(RECORD_REGION_BEGIN, .body = span_of("region\0", 8));
	put_sample(out, attr, 100);
	PUT(PERF_RECORD_SWITCH, .misc = PERF_RECORD_MISC_SWITCH_OUT);
	PUT(.type = PERF_RECORD_SWITCH);
	PUT(RECORD_REGION_END, .body = span_of("region\0", 8));
	PUT(PERF_RECORD_FORK, .task = { 11, 10, 11, 10, 0 });
	put_sample(out, attr, 300);
	PUT(PERF_RECORD_LOST, .lost = { 1, 5 });
	PUT(PERF_RECORD_AUX, .aux = { 0, 8, 1 });
	PUT(PERF_RECORD_EXIT, .task = { 10, 1, 10, 1, 0 });
}

static void make_record_seeds(seed_vector *seeds)
{
	static const uint64_t fields[] = {
		PERF_SAMPLE_CALLCHAIN,
		PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		PERF_SAMPLE_READ | PERF_SAMPLE_ADDR | PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK,
	};
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		struct setup setup = {
			.attr = { .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
						 PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
						 PERF_SAMPLE_PERIOD | fields[i],
				  .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID,
				  .sample_regs_user = unwind_register_mask(ARCH_X86_64),
				  .sample_id_all = 1 },
			.arch = ARCH_X86_64,
			.event_flags = i == 0 ? EVENT_OFF_CPU : 0,
			.epoch_limit = 4 * i,
			.records_between_flushes = 4 * i,
		};
		put_recording(seed_add(seeds), &setup);
	}
}

const struct fuzz_target records_target = { "records", run_records, make_record_seeds };
