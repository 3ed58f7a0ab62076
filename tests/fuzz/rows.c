#include "tests/fuzz/rows.h"

#include <sys/syscall.h>

#include "common/base/syscall_name.h"
#include "format/trace/schema.h"
#include "format/trace/writer.h"

static void read_field(struct cursor *cur, const struct field *field, void *member)
{
	if (field->kind == FIELD_TEXT) {
		*(const char **)member = cursor_string(cur);
	} else if (field->kind == FIELD_STRUCT) {
		cursor_copy(cur, member, field->size);
	} else if (field_is_bytes(field)) {
		*(struct span *)member = cursor_bytes(cur, cursor_varint(cur));
	} else {
		uint64_t number = cursor_varint(cur);
		memcpy(member, &number, field->kind == FIELD_U64 ? 8 : 4);
	}
}

void rows_to_trace(struct span rows, struct buffer *out)
{
	AUTO_DESTROY(trace_writer) struct trace_writer *writer = NULL;
	REQUIRE_OK(trace_writer_create_in_memory(out, &writer));
	for (struct cursor cur = cursor_of(rows); cursor_remaining(&cur);) {
		enum trace_table table = cursor_u8(&cur) % TRACE_TABLE_COUNT;
		if (table == TRACE_END) {
			REQUIRE_OK(trace_writer_new_epoch(writer));
			continue;
		}
		const struct schema *schema = schema_of(table);
		union trace_row row;
		memset(&row, 0, sizeof(row));
		uint64_t present = cursor_varint(&cur);
		for (size_t i = 0; i < schema->field_count; i++) {
			const struct field *field = &schema->fields[i];
			if (present & BIT(i))
				read_field(&cur, field, (uint8_t *)&row + field->offset);
		}
		REQUIRE_OK(trace_writer_add(writer, table, &row, NULL));
	}
	REQUIRE_OK(trace_writer_finish(writer));
}

static void put_field(struct buffer *out, const struct field *field, const void *member)
{
	if (field->kind == FIELD_TEXT) {
		buffer_put_span(out, span_of_string(*(const char *const *)member));
		buffer_put_u8(out, 0);
	} else if (field->kind == FIELD_STRUCT) {
		buffer_put(out, member, field->size);
	} else if (field_is_bytes(field)) {
		buffer_put_varint(out, ((const struct span *)member)->size);
		buffer_put_span(out, *(const struct span *)member);
	} else {
		buffer_put_varint(out, field->kind == FIELD_U64 ? *(const uint64_t *)member
								: *(const uint32_t *)member);
	}
}

static void put_row(struct buffer *out, enum trace_table table, const void *row)
{
	const struct schema *schema = schema_of(table);
	buffer_put_u8(out, table);
	buffer_put_varint(out, BIT(schema->field_count) - 1);
	for (size_t i = 0; i < schema->field_count; i++)
		put_field(out, &schema->fields[i], (const uint8_t *)row + schema->fields[i].offset);
}

#define PUT(table, type, ...) put_row(out, table, &(struct type){ __VA_ARGS__ })

static void put_property(struct buffer *out, const char *key, const char *value)
{
	PUT(TRACE_PROPERTIES, trace_property, .key = key, .value = span_of_string(value));
}

static void put_events(struct buffer *out)
{
	put_property(out, PROPERTY_ARCH, "x86_64");
	put_property(out, PROPERTY_CPUS, "2");
	put_property(out, PROPERTY_COMMAND_PID, "10");
	put_property(out, PROPERTY_SPAN_START, "100");
	put_property(out, PROPERTY_SPAN_END, "9000");
	put_property(out, PROPERTY_PMU_PREFIX "cpu", "4");
	put_property(out, PROPERTY_AUXTRACE_INFO, "12345678");
	PUT(TRACE_NOTICES, trace_notice, .kind = NOTICE_WARNING, .text = "a doubt");
	struct perf_attr attr = {
		.size = sizeof(attr),
		.sample_period = 1000,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_CPU | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_ADDR |
			       PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_READ,
		.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID,
		.sample_id_all = 1,
	};
	PUT(TRACE_EVENTS, trace_event, .name = "cycles", .pmu = "cpu", .attr = attr);
	attr.type = PERF_TYPE_TRACEPOINT;
	attr.sample_type |= PERF_SAMPLE_RAW;
	PUT(TRACE_EVENTS, trace_event, .name = "a:b", .leader = 1, .attr = attr,
	    .format = "name: b\nID: 0\nformat:\n"
		      "\tfield:int n;\toffset:0;\tsize:4;\tsigned:1;\n\n"
		      "print fmt: \"%d\", REC->n\n");
	PUT(TRACE_TALLIES, trace_tally, TALLY_LOST_RING, 1, 3);
}

static void put_definitions(struct buffer *out)
{
	PUT(TRACE_MODULES, trace_module, .kind = MODULE_FILE, .serial = 1, .path = "/no/app",
	    .name = "app", .identity = identity_of(IDENTITY_BUILD_ID, span_of_string("build")));
	PUT(TRACE_MODULES, trace_module, .kind = MODULE_KERNEL, .serial = 2,
	    .path = "[kernel.kallsyms]_text", .name = "[kernel.kallsyms]");
	PUT(TRACE_PROCESSES, trace_process, .pid = 10);
	PUT(TRACE_PROCESSES, trace_process, .pid = 11, .parent = 1);
	PUT(TRACE_THREADS, trace_thread, 1, 10, "app", span_of("unit=a", sizeof("unit=a")));
	PUT(TRACE_THREADS, trace_thread, 2, 11, .comm = "child");
	PUT(TRACE_MAPPINGS, trace_mapping, .process = 1, .module = 1, .start = 0x400000,
	    .size = 0x1000, .protection = 5);
	PUT(TRACE_FRAMES, trace_frame, 1, 0, FRAME_RETURN, 0x14, 0);
	PUT(TRACE_FRAMES, trace_frame, 1, 0, 0, 0x21, 0);
	PUT(TRACE_FRAMES, trace_frame, 2, 0, 0, 0xffffffff81000010, 0);
	for (uint32_t frame = 1; frame <= 3; frame++)
		PUT(TRACE_STACKS, trace_stack, frame - 1, frame);
	PUT(TRACE_REGIONS, trace_region, 0, "outer");
	PUT(TRACE_REGIONS, trace_region, 1, "inner");
	PUT(TRACE_SYMBOLS, trace_symbol, 1, 0, 0x10, 0x10, "main");
	PUT(TRACE_SYMBOLS, trace_symbol, 1, 0, 0x20, 4, "_ZN2ns4workEi");
	PUT(TRACE_LINES, trace_line, 1, 0x20, 4, 0, "step", "app.c", 2, .first_line = 1);
	PUT(TRACE_LINES, trace_line, 1, 0x20, 4, 1, "_ZN2ns4workEi", "app.c", 3, .first_line = 1);
	PUT(TRACE_ACCESSES, trace_access, 1, 0x20, 4, "struct node", "next", 3, "struct node", "");
	PUT(TRACE_CODE, trace_code, .module = 1, .offset = 0x20, .elf_vaddr = 0x20,
	    .bytes = span_of_string("\x55\x90\x5d\xc3"));
	PUT(TRACE_SOURCES, trace_source, "app.c", 1, 0, "one\ntwo\nthree\n");
}

/* One thread starts another and wakes it from a long wait, then from thinned short ones. */
static void put_waits(struct buffer *out)
{
	put_property(out, PROPERTY_WAKERS, "1");
	put_property(out, PROPERTY_COMMAND_PID, "11");
	PUT(TRACE_EVENTS, trace_event, .name = "off-cpu", .flags = EVENT_OFF_CPU);
	PUT(TRACE_ARGUMENTS, trace_arguments, 1, 1, span_of("app\0-v", sizeof("app\0-v")));
	PUT(TRACE_STATES, trace_state, 1, THREAD_RUNNING, CAUSE_FOUND, 0, 100);
	PUT(TRACE_STATES, trace_state, 2, THREAD_RUNNABLE, CAUSE_CREATED, 1, 200);
	PUT(TRACE_STATES, trace_state, 2, THREAD_RUNNING, CAUSE_NONE, 0, 300);
	PUT(TRACE_STATES, trace_state, 2, THREAD_BLOCKED, CAUSE_NONE, 0, 400);
	PUT(TRACE_STATES, trace_state, 2, THREAD_RUNNABLE, CAUSE_THREAD, 1, 2400);
	PUT(TRACE_STATES, trace_state, 2, THREAD_RUNNING, CAUSE_NONE, 0, 2500);
	PUT(TRACE_STATES, trace_state, 2, THREAD_EXITED, CAUSE_NONE, 0, 8000);
	struct trace_sample wait = { .event = 3,
				     .thread = 2,
				     .stack = 3,
				     .flags = SAMPLE_WAIT_CONTINUES,
				     .time_ns = 400,
				     .period = 1000,
				     .data_addr = 0x400021,
				     .data_frame = 2,
				     .syscall = syscall_of_number(SYS_futex, false) };
	put_row(out, TRACE_SAMPLES, &wait);
	wait.time_ns += wait.waited_ns = wait.period;
	wait.flags = 0;
	wait.wake_cause = CAUSE_THREAD;
	wait.waker = wait.waker_stack = 1;
	put_row(out, TRACE_SAMPLES, &wait);
	PUT(TRACE_SAMPLES, trace_sample, .event = 3, .thread = 2, .stack = 2, .time_ns = 3000,
	    .period = 500, .wake_cause = CAUSE_TIMER, .wait_count = 5, .wait_ns = 90);
	PUT(TRACE_TALLIES, trace_tally, TALLY_THINNED_WAITS, 3, 4);
	PUT(TRACE_TALLIES, trace_tally, TALLY_LOST_SWITCHES, 0, 2);
}

void rows_put_example(struct buffer *out)
{
	put_events(out);
	put_definitions(out);
	put_waits(out);
	PUT(TRACE_RECORDS, trace_record, .type = PERF_RECORD_EXIT, .event = 1, .time_ns = 8000,
	    .body = span_of((uint32_t[6]){ 11, 10, 11, 10 }, 24));
	PUT(TRACE_AUX, trace_aux, .event = 1, .time_ns = 500, .data = span_of_string("packets"));
	for (uint32_t i = 0; i < 6; i++)
		PUT(TRACE_SAMPLES, trace_sample, .event = 1 + i % 2, .cpu = i / 4,
		    .thread = 1 + i / 4, .stack = 1 + i / 2, .region = i / 2,
		    .flags = i % 2 ? SAMPLE_MEMBER : i << SAMPLE_STACK_END_SHIFT,
		    .time_ns = 1000 + i / 2 * 1000, .period = 1000, .data_frame = 1,
		    .data_source = 0x142, .raw = span_of("1234", 4),
		    .branch_frames = span_of((uint32_t[]){ 1, 2 }, 8),
		    .branch_flags = span_of((uint64_t[]){ 1 }, 8));
	buffer_put_u8(out, TRACE_END);
	PUT(TRACE_FRAMES, trace_frame, 0, 0, 0, 0x1234, 0);
	PUT(TRACE_STACKS, trace_stack, 0, 1);
	PUT(TRACE_SAMPLES, trace_sample, .event = 1, .stack = 1, .time_ns = 8500, .period = 1);
	PUT(TRACE_MODULES, trace_module, .kind = MODULE_MANAGED, .path = "/no/app.py",
	    .name = "app.py");
	PUT(TRACE_FUNCTIONS, trace_function, "work", "/no/app.py", 10);
	PUT(TRACE_FRAMES, trace_frame, .module = 1, .offset = 12, .function = 1);
	PUT(TRACE_STACKS, trace_stack, 1, 2);
	PUT(TRACE_SAMPLES, trace_sample, .event = 1, .stack = 2, .time_ns = 8600, .period = 1);
}
