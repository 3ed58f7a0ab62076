/*
 * Intel PT or CoreSight, all the way to samples. The input is a byte of choices, the machine code,
 * and then parts that are each a piece of one of two CPUs' streams or one of the kernel's records.
 */
#include "common/base/cursor.h"
#include "config.h"
#include "format/aux/coresight_info.h"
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
	FOR_TIMELINE = 8,
	OF_CORESIGHT = 16,
	OF_ETE = 32,
	WITH_OPTIONAL_PACKETS = 64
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

static void describe_coresight(struct trace_writer *writer, uint8_t choices)
{
	bool has_options = choices & WITH_OPTIONAL_PACKETS;
	struct trace_unit unit = {
		.is_ete = choices & OF_ETE,
		.registers = { [TRCCONFIGR] = TRACES_EL1_CONTEXT | TRACES_TIMESTAMPS |
					      has_options * (USES_RETURN_STACK | TRACES_CYCLES),
			       [TRCTRACEIDR] = 1,
			       [TRCIDR0] = 0x28000ea1,
			       [TRCIDR1] = 0x4100f422,
			       [TRCIDR2] = 0x20001088,
			       [TRCIDR8] = has_options,
			       [TRCDEVARCH] = 0x47705a13,
			       [TIMESTAMP_SOURCE] = TIMESTAMPS_OF_KERNEL },
	};
	struct coresight_info info = { .has_snapshots = choices & IN_SNAPSHOTS,
				       .units = { .items = &unit, .count = 1 } };
	AUTO_BUFFER struct buffer words = { 0 };
	buffer_put_u64(&words, AUXTRACE_KIND_CORESIGHT);
	coresight_info_put(&info, &words);
	ADD(TRACE_PROPERTIES, trace_property, .key = PROPERTY_AUXTRACE_INFO,
	    .value = buffer_span(&words));
	const uint64_t clock[] = { 0, 1, 0 };
	ADD(TRACE_PROPERTIES, trace_property, .key = PROPERTY_TIME_CONV,
	    .value = span_of(clock, sizeof(clock)));
}

static void describe_intel_pt(struct trace_writer *writer, uint8_t choices)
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
}

static void describe(struct trace_writer *writer, uint8_t choices)
{
	(choices & OF_CORESIGHT ? describe_coresight : describe_intel_pt)(writer, choices);
	ADD(TRACE_EVENTS, trace_event, .name = "tracer", .flags = EVENT_AUX,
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
	uint64_t offsets[2] = { 0 };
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
			    .flags = part & PART_AFTER_GAP ? AUX_AFTER_GAP : 0,
			    .offset = offsets[cpu], .data = bytes);
		offsets[cpu] += part & PART_RECORD ? 0 : bytes.size;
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

static void run_tracers(struct span input)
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
	for (int choices = 0; choices <= FOR_TIMELINE; choices = choices * 2 ?: 1) {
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

static void make_coresight_seeds(seed_vector *seeds)
{
	/* Calls `second` in a loop, and then makes a system call and an indirect jump. */
	static const uint32_t code[CODE_BYTES / sizeof(uint32_t)] = { 0x94000004, 0x54ffffe1,
								      0xd4000001, 0xd61f0000,
								      0xd65f03c0 };
	// clang-format off
	static const char packets[] =
		/* A sync point, the first address with its thread, and a timestamp. */
		"\0\0\0\0\0\0\0\0\0\0\0\x80" "\x01\x01\0" "\x04"
		"\x85\0\x08\0\0\0\0\0\0" "\xb0\x07\0\0\0" "\x02\x20"
		/* Two rounds, each with three atoms and the address of the return. */
		"\xdb\x95\x01\xf7" "\xdb\x95\x01\xf6"
		/* The system call, the jump after it, and an overflow. */
		"\x06\x05\x95\x03" "\x04\x95\x03" "\xf7\x95\0" "\0\x05";
	// clang-format on
	for (int kind = 0; kind < 4; kind++) {
		struct buffer *seed = seed_add(seeds);
		buffer_put_u8(seed, OF_CORESIGHT | kind * OF_ETE);
		buffer_put(seed, code, sizeof(code));
		const uint64_t raw_fragment[] = { 0, sizeof(packets) - 1, AUX_FLAG_RAW_FORMAT },
			       trace_id = 1;
		put_part(seed, PART_RECORD | PERF_RECORD_AUX, 8,
			 span_of(raw_fragment, sizeof(raw_fragment)));
		put_part(seed, PART_RECORD | RECORD_AUX_OUTPUT_HW_ID, 8,
			 span_of(&trace_id, sizeof(trace_id)));
		put_part(seed, 0, 0, span_of(packets, sizeof(packets) - 1));
		put_part(seed, PART_SECOND_CPU, 0, span_of(packets, sizeof(packets) - 1));
		put_part(seed, PART_RECORD | PERF_RECORD_SWITCH, 0, span_of("", 0));
		REQUIRE(!HAVE_OPENCSD || kind * OF_ETE & WITH_OPTIONAL_PACKETS ||
			decode(buffer_span(seed)) >= 8);
	}
}

static void make_tracer_seeds(seed_vector *seeds)
{
	make_intel_pt_seeds(seeds);
	make_coresight_seeds(seeds);
}

const struct fuzz_target tracers_target = { "tracers", run_tracers, make_tracer_seeds };
