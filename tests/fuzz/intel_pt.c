/*
 * Intel PT, all the way to its samples. The input is a byte of choices, the machine code, and then
 * parts that are each a piece of one of two CPUs' streams or one of the kernel's records.
 */
#include "common/base/cursor.h"
#include "config.h"
#include "format/aux/decoding.h"
#include "format/aux/pt_info.h"
#include "format/trace/scan.h"
#include "tests/fuzz/target.h"

#define CODE_BYTES 64
#define FUNCTION_BYTES 16
#define PID 7
#define USER_TEXT 0x1000
#define KERNEL_TEXT 0xffffffff81000000
#define PSB "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82"

enum choice {
	IN_SNAPSHOTS = 1,
	WITHOUT_BRANCHES = 2,
	BY_TIME = 4,
	FOR_TIMELINE = 8
};
/* A part begins with a byte. With this bit, the rest is a record's type. */
enum part {
	PART_SECOND_CPU = 1,
	PART_AFTER_GAP = 2,
	PART_RECORD = 0x80
};

static struct error *read_code(void *context, UNUSED uint32_t module, uint64_t offset, uint8_t *ret,
			       size_t *size)
{
	offset -= offset >= KERNEL_TEXT ? KERNEL_TEXT : 0;
	*size = offset < CODE_BYTES ? MIN(*size, CODE_BYTES - offset) : 0;
	if (*size)
		memcpy(ret, (const uint8_t *)context + offset, *size);
	return NULL;
}

static struct error *find_function(UNUSED void *context, UNUSED uint32_t module, uint64_t offset,
				   struct code_function *ret)
{
	static const char *const names[] = { "first", "second", "first.cold", "_Unwind_Resume" };
	*ret = (struct code_function){ offset - offset % FUNCTION_BYTES, FUNCTION_BYTES,
				       names[offset / FUNCTION_BYTES % ARRAY_SIZE(names)] };
	return NULL;
}

#define ADD(table, type, ...) \
	REQUIRE_OK(trace_writer_add(writer, table, &(struct type){ __VA_ARGS__ }, NULL))

static void describe(struct trace_writer *writer, uint8_t choices)
{
	/* The words come after that of the kind. */
	const uint64_t info[] = { AUXTRACE_KIND_INTEL_PT,
				  [1 + PT_INFO_TIME_MULTIPLIER] = 1,
				  [1 + PT_INFO_HAS_TIME_ZERO] = true,
				  [1 + PT_INFO_HAS_SNAPSHOTS] = choices & IN_SNAPSHOTS,
				  [1 + PT_INFO_CRYSTAL_NUMERATOR] = 4,
				  [1 + PT_INFO_CRYSTAL_DENOMINATOR] = 1,
				  [1 + PT_INFO_NOMINAL_RATIO] = 10 };
	ADD(TRACE_PROPERTIES, trace_property, .key = PROPERTY_AUXTRACE_INFO,
	    .value = span_of(info, sizeof(info)));
	ADD(TRACE_EVENTS, trace_event, .name = "intel_pt//", .flags = EVENT_AUX,
	    .attr.config = !!(choices & WITHOUT_BRANCHES));
	ADD(TRACE_MODULES, trace_module, .kind = MODULE_FILE, .serial = 1, .path = "/app");
	ADD(TRACE_MODULES, trace_module, .kind = MODULE_KERNEL, .serial = 2);
	ADD(TRACE_PROCESSES, trace_process, .pid = PID);
	ADD(TRACE_MAPPINGS, trace_mapping, .process = 1, .module = 1, .start = USER_TEXT,
	    .size = KIB);
	ADD(TRACE_MAPPINGS, trace_mapping, .module = 2, .start = KERNEL_TEXT, .size = KIB);
}

static void write_trace(struct cursor *cur, uint8_t choices, struct buffer *out)
{
	AUTO_DESTROY(trace_writer) struct trace_writer *writer = NULL;
	REQUIRE_OK(trace_writer_create_in_memory(out, &writer));
	describe(writer, choices);
	while (cursor_remaining(cur)) {
		uint8_t part = cursor_u8(cur), moment = cursor_u8(cur), size = cursor_u8(cur);
		struct span bytes = cursor_bytes(cur, MIN(size, cursor_remaining(cur)));
		uint32_t cpu = part & PART_SECOND_CPU;
		if (part & PART_RECORD)
			ADD(TRACE_RECORDS, trace_record, .type = part & ~PART_RECORD, .pid = PID,
			    .tid = PID + (moment & 1), .cpu = moment >> 1 & 1, .time_ns = moment,
			    .misc = moment & 4 ? PERF_RECORD_MISC_SWITCH_OUT : 0, .body = bytes);
		else
			ADD(TRACE_AUX, trace_aux, .event = 1, .stream = cpu, .cpu = cpu, .tid = PID,
			    .flags = part & PART_AFTER_GAP ? AUX_AFTER_GAP : 0, .data = bytes);
	}
	REQUIRE_OK(trace_writer_finish(writer));
}

/* Every sample refers to rows that exist, and with a period of 1, every instruction has one. */
static void check_samples(const struct trace *trace, const struct decoding_totals *totals,
			  bool is_census)
{
	AUTO_TRACE_SCAN struct trace_scan scan;
	trace_scan_init(&scan, trace, TRACE_SAMPLES);
	uint64_t count = 0;
	for (struct trace_sample sample; trace_scan_next(&scan, &sample); count++)
		REQUIRE(sample.stack < trace->stacks.count && sample.thread < trace->threads.count);
	REQUIRE_OK(trace_scan_check(&scan));
	for (size_t event = 0; event < ITRACE_EVENT_COUNT; event++)
		count -= totals->samples[event];
	REQUIRE(count == 0);
	REQUIRE(!is_census || totals->samples[ITRACE_INSTRUCTIONS] == totals->instructions);
}

/* Gives the number of instructions. */
static uint64_t decode(struct span input)
{
	struct cursor cur = cursor_of(input);
	uint8_t choices = cursor_u8(&cur), code[CODE_BYTES] = { 0 };
	cursor_copy(&cur, code, sizeof(code));
	AUTO_BUFFER struct buffer bytes = { 0 };
	write_trace(&cur, choices, &bytes);
	AUTO_DESTROY(trace) struct trace *trace = NULL;
	REQUIRE_OK(trace_create(&trace));
	AUTO(file_view_deinit)
	struct file_view view = { .bytes = span_of(take_ptr(&bytes.data), bytes.size) };
	REQUIRE_OK(trace_add_file(trace, "input", &view));

	struct itrace_options options;
	REQUIRE_OK(itrace_parse(choices & BY_TIME ? "i5nsg2crwe" : "i1igl4bwe", &options));
	options.events |= BIT(ITRACE_WHOLE_CALLS) | BIT(ITRACE_COVERAGE);
	options.spreads_calls = choices & FOR_TIMELINE;
	AUTO(decoding_totals_deinit) struct decoding_totals totals = { 0 };
	struct code_source source = { read_code, find_function, code };
	if (!error_discard(trace_decode_aux(trace, &options, &source, &totals)))
		check_samples(trace, &totals, !(choices & BY_TIME));
	return totals.instructions;
}

static void run_intel_pt(struct span input)
{
	decode(input);
}

static void put_part(struct buffer *seed, uint8_t part, uint8_t moment, struct span bytes)
{
	buffer_put(seed, (uint8_t[]){ part, moment, bytes.size }, 3);
	buffer_put_span(seed, bytes);
}

static void make_intel_pt_seeds(seed_vector *seeds)
{
	// clang-format off
	static const uint8_t code[CODE_BYTES] = {
		/* Calls `second` in a loop, and then makes a system call and an indirect jump. */
		0xe8, 0x0b, 0, 0, 0, 0x75, 0xf9, 0x0f, 0x05, 0xff, 0xe0,
		/* ptwrite, ret */
		[0x10] = 0xf3, 0x0f, 0xae, 0xe0, 0xc3,
		/* As the kernel: nop, sysret */
		[0x20] = 0x90, 0x48, 0x0f, 0x07,
	};
	static const char packets[] =
		/* A sync point at the first instruction, with TSC, TMA and CBR. */
		PSB "\x19\x20\0\0\0\0\0\0" "\x02\x73\x08\0\0\0\0" "\x02\x03\x0a\0"
		"\x99\x01" "\x7d\0\x10\0\0\0\0" "\x02\x23"
		/* Two rounds, each with a value and two bits, and MTC and CYC in between. */
		"\x02\x12\1\0\0\0" "\x0e" "\x59\x0a" "\x2b" "\x02\x12\2\0\0\0" "\x0c"
		/* Into the kernel and back, the jump, an interrupt, and an overflow. */
		"\x6d\x20\0\0\x81\xff\xff" "\x6d\x09\x10\0\0\0\0" "\x2d\0\x10"
		"\x3d\x10\x10" "\x01" "\x31\x10\x10" "\x02\xf3" "\x7d\x05\x10\0\0\0\0" "\x06";
	// clang-format on
	const uint64_t poke[] = { KERNEL_TEXT + 0x20, 0x909000010001 };
	const uint32_t task[] = { PID, PID, PID + 1, PID };
	for (uint8_t choices = 0; choices <= FOR_TIMELINE; choices = choices * 2 ?: 1) {
		struct buffer *seed = seed_add(seeds);
		buffer_put_u8(seed, choices);
		buffer_put(seed, code, sizeof(code));
		put_part(seed, PART_RECORD | PERF_RECORD_FORK, 1, span_of(task, sizeof(task)));
		put_part(seed, PART_RECORD | PERF_RECORD_SWITCH, 3, span_of("", 0));
		put_part(seed, PART_RECORD | PERF_RECORD_TEXT_POKE, 40,
			 span_of(poke, sizeof(poke)));
		for (int part = 0; part <= (PART_SECOND_CPU | PART_AFTER_GAP); part++)
			put_part(seed, part, 0, span_of(packets, sizeof(packets) - 1));
		REQUIRE(!HAVE_LIBIPT || choices & WITHOUT_BRANCHES ||
			decode(buffer_span(seed)) > 20);
	}
}

const struct fuzz_target intel_pt_target = { "intel_pt", run_intel_pt, make_intel_pt_seeds };
