#include "format/sources/sleepers.h"

#include "common/base/syscall_name.h"

/* perf's numbers of the stack pointer and, right after it, of the program counter. */
#define X86_REGISTERS (BIT(7) | BIT(8))
#define ARM64_REGISTERS (BIT(31) | BIT(32))

_Static_assert(offsetof(struct sleeper, address) ==
		       offsetof(struct sleeper, stack_pointer) + sizeof(uint64_t),
	       "the two serve as an array of registers");

static struct error *handle_sleeper(void *ingest, const struct queued_record *record)
{
	struct cursor cur = cursor_of(record->bytes);
	struct sleeper sleeper = CURSOR_READ(&cur, struct sleeper);
	/* /proc does not say, but no 64-bit program has its stack that low by default. */
	bool is_32_bit = sleeper.stack_pointer <= UINT32_MAX && sleeper.address <= UINT32_MAX;
	struct sample stack = {
		.row = { .flags = PERF_RECORD_MISC_USER, .time_ns = record->time_ns },
		.snapshot = { .is_32_bit = is_32_bit,
			      .register_mask =
				      host_is(ARCH_ARM64) ? ARM64_REGISTERS : X86_REGISTERS,
			      .registers = span_of(record->bytes.data +
							   offsetof(struct sleeper, stack_pointer),
						   2 * sizeof(uint64_t)),
			      .bytes = cursor_bytes(&cur,
						    cursor_remaining(&cur) - sleeper.python_size) },
	};
	while (cursor_remaining(&cur)) {
		uint32_t size = cursor_u32(&cur);
		TRY(ingest_apply_python(ingest, cursor_bytes(&cur, size)));
	}
	if (!stack.snapshot.bytes.size)
		stack.snapshot.register_mask = 0;
	struct wait_detail detail = {
		.kind = DETAIL_SLEEPER,
		.tid = sleeper.tid,
		.time_ns = record->time_ns,
		/* A thread of the kernel shows only zeros. */
		.syscall = syscall_of_number(sleeper.address ? sleeper.syscall : -1, is_32_bit),
		.argument = sleeper.argument,
		.reading_began_ns = sleeper.start_ns,
		.stack = &stack,
	};
	return ingest_apply_wait_detail(ingest, &detail);
}

struct error *sleepers_push(struct ingest *ingest, const struct sleeper *sleeper, struct span stack,
			    struct buffer *scratch)
{
	buffer_clear(scratch);
	buffer_put(scratch, sleeper, sizeof(*sleeper));
	buffer_put_span(scratch, stack);
	TRY(buffer_check(scratch));
	struct queued_record record = { .time_ns = sleeper->end_ns,
					.bytes = buffer_span(scratch),
					.handler = handle_sleeper };
	return ingest_push_record(ingest, record, true);
}
