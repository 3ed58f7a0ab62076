/* The parts of the views that need no terminal: disassemblers' output, and top's window. */
#include "format/trace/writer.h"
#include "report/annotate/disassembler.h"
#include "report/tui/live.h"
#include "tests/unit/unit.h"

/* Checks what one line of a disassembler's output becomes. A `target` of 0 means none. */
static void check_line(enum arch arch, const char *line, const char *text, uint64_t target)
{
	static const uint8_t bytes[16];
	struct machine_code code = { arch, 0x1000, span_of(bytes, sizeof(bytes)) };
	AUTO_LISTING struct listing listing = { 0 };
	AUTO_FREE char *output = strdup(line);
	assert_ok(listing_parse(&listing, &code, output));
	assert_int_equal(listing.instructions.count, text != NULL);
	vector_for_each(instruction, &listing.instructions) {
		assert_string_equal(instruction->text, text);
		assert_int_equal(instruction->branches ? instruction->target_vaddr : 0, target);
	}
}

static void only_direct_branches_have_targets(UNUSED void **state)
{
	check_line(ARCH_X86_64, " 1000:\tjne    0x1008", "jne     0x1008", 0x1008);
	check_line(ARCH_X86_64, " 1000:   \tcallq\t0x20 <.text-0xfe0>", "callq   0x20", 0x20);
	check_line(ARCH_X86_64, " 1000:\tbnd jmp 0x1008", "bnd     jmp 0x1008", 0x1008);
	check_line(ARCH_X86_64, " 1000:\tcall *0x8(%rip)  # 0x100e", "call    *0x8(%rip)", 0);
	check_line(ARCH_X86_64, " 1000:\tpush   0x1008", "push    0x1008", 0);
	check_line(ARCH_X86_32, " 1000:\tjmp DWORD PTR ds:0x1008", "jmp     DWORD PTR ds:0x1008",
		   0);
	check_line(ARCH_ARM64, " 1000:\ttbz\tw0, #3, 0x1008", "tbz     w0, #3, 0x1008", 0x1008);
	check_line(ARCH_ARM64, " 1000:\tb.ne\t0x1008  // b.any", "b.ne    0x1008", 0x1008);
	check_line(ARCH_ARM64, " 1000:\tadrp\tx0, 0x1000", "adrp    x0, 0x1000", 0);
}

static void other_lines_are_no_instructions(UNUSED void **state)
{
	check_line(ARCH_X86_64, "0000000000001000 <.text>:\n\n:\n1000:", NULL, 0);
	check_line(ARCH_X86_64, " fff:\tnop\n 1010:\tnop", NULL, 0);
	check_line(ARCH_X86_64, " 1004:\tret\n 1002:\tnop", "ret", 0);
}

/* One sample in a frame of its own, as a recorder would flush it. */
static void write_sample(struct trace_writer *writer, uint64_t period)
{
	struct trace_stack stack = { 0 };
	struct trace_sample sample = { .event = 1, .period = period };
	assert_ok(trace_writer_add(writer, TRACE_FRAMES, &(struct trace_frame){ .offset = period },
				   &stack.frame));
	assert_ok(trace_writer_add(writer, TRACE_STACKS, &stack, &sample.stack));
	assert_ok(trace_writer_add(writer, TRACE_SAMPLES, &sample, NULL));
	assert_ok(trace_writer_flush(writer));
}

/* Feeds what was written, a byte at a time, and gives the period that the window then holds. */
static uint64_t feed(struct live *live, struct buffer *written, uint64_t now_ns)
{
	for (size_t i = 0; i < written->size; i++)
		assert_ok(live_feed(live, span_of(written->data + i, 1), now_ns));
	buffer_clear(written);
	AUTO_SUMS struct sums sums = { 0 };
	assert_ok(live_sum(live, &sums));
	return sums.events.items[1].period;
}

static void a_live_profile_forgets_old_samples_and_epochs(UNUSED void **state)
{
	AUTO_BUFFER struct buffer written = { 0 };
	AUTO_DESTROY(trace_writer) struct trace_writer *writer = NULL;
	AUTO_LIVE struct live live = { 0 };
	struct input_options options = { 0 };
	assert_ok(live_init(&live, &options, 10));
	assert_ok(trace_writer_create_in_memory(&written, &writer));
	assert_ok(trace_writer_notice(writer, NOTICE_WARNING, "kept"));
	assert_ok(trace_writer_add(writer, TRACE_EVENTS, &(struct trace_event){ .name = "cycles" },
				   NULL));

	write_sample(writer, 1);
	assert_int_equal(feed(&live, &written, 100), 1);
	write_sample(writer, 2);
	assert_int_equal(feed(&live, &written, 108), 3);
	write_sample(writer, 4);
	assert_int_equal(feed(&live, &written, 116), 6);

	for (uint64_t period = 10; period < 20; period++) {
		assert_ok(trace_writer_new_epoch(writer));
		write_sample(writer, period);
		assert_int_equal(feed(&live, &written, 116), period);
		const struct trace *trace = live.input.trace;
		assert_int_equal(trace->frames.count, 2);
		assert_int_equal(trace->frames.items[1].offset, period);
		assert_int_equal(trace->notices.count, 1);
		assert_string_equal(trace->events.items[1].name, "cycles");
		assert_int_equal(trace->recordings.items[0].damaged_parts, 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_direct_branches_have_targets),
		cmocka_unit_test(other_lines_are_no_instructions),
		cmocka_unit_test(a_live_profile_forgets_old_samples_and_epochs),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
