#include "report/aggregate/wait_keys.h"

#include <inttypes.h>

#include "common/base/syscall_name.h"
#include "report/symbolize/origin.h"

static enum thread_state state_of(const struct trace *trace, const struct sum_key *sum)
{
	return sample_state(&trace->events.items[sum->event], sum->flags);
}

/* Where a critical path loses its chain, the thread is blocked too. */
static bool is_waiting(const struct trace *trace, const struct sum_key *sum)
{
	return state_of(trace, sum) == THREAD_BLOCKED || state_of(trace, sum) == THREAD_UNKNOWN;
}

void wait_put_state(const struct trace *trace, const struct sum_key *sum, struct buffer *out)
{
	static const char *const names[] = {
		[THREAD_UNKNOWN] = "lost",
		[THREAD_RUNNING] = "running",
		[THREAD_RUNNABLE] = "runnable",
		[THREAD_BLOCKED] = "blocked",
	};
	buffer_put_text(out, names[state_of(trace, sum)]);
}

void wait_put_syscall(const struct trace *trace, const struct sum_key *sum, struct buffer *out)
{
	if (!is_waiting(trace, sum) || sum->syscall == SYSCALL_NONE)
		return buffer_put_text(out, NO_VALUE);
	if (sum->syscall == SYSCALL_UNKNOWN)
		return buffer_put_text(out, UNKNOWN_VALUE);
	uint32_t process = trace->threads.items[sum->thread].process;
	const char *name = syscall_name(
		trace_arch(trace, trace->processes.items[process].recording), sum->syscall);
	if (name)
		buffer_put_text(out, name);
	else
		buffer_printf(out, "%ssyscall %" PRIu32,
			      sum->syscall & SYSCALL_COMPAT ? "32-bit " : "",
			      syscall_number(sum->syscall));
}

void wait_put_lock(const struct symbolizer *symbolizer, const struct sum_key *sum,
		   struct buffer *out)
{
	const struct trace *trace = symbolizer->trace;
	if (!is_waiting(trace, sum))
		return buffer_put_text(out, NO_VALUE);
	if (!sum->data_frame)
		return buffer_put_text(out,
				       sum->syscall == SYSCALL_UNKNOWN ? UNKNOWN_VALUE : NO_VALUE);
	const struct trace_frame *frame = &trace->frames.items[sum->data_frame];
	const struct function *object = symbolizer_function(symbolizer, sum->data_frame);
	if (object->flags & FUNCTION_UNNAMED)
		return buffer_printf(out, "0x%" PRIx64,
				     trace_runtime_addr(trace, sum->thread, frame));
	buffer_put_text(out, object->name);
	uint64_t offset = frame->offset - symbolizer->frames.items[sum->data_frame].function_offset;
	if (offset)
		buffer_printf(out, "+0x%" PRIx64, offset);
}

/* NULL if a thread ended the wait. */
static const char *name_of_cause(const struct trace *trace, const struct sum_key *sum)
{
	if (!is_waiting(trace, sum))
		return NO_VALUE;
	switch (sum->wake_up.cause) {
	case CAUSE_THREAD:
		return NULL;
	case CAUSE_INTERRUPT:
		return "[interrupt]";
	case CAUSE_TIMER:
		return "[timer]";
	case CAUSE_NOT_WOKEN:
		return STILL_WAITING;
	default:
		return UNKNOWN_VALUE;
	}
}

void wait_put_waker(const struct trace *trace, const struct sum_key *sum, struct buffer *out)
{
	buffer_put_text(out, name_of_cause(trace, sum) ?: thread_comm(trace, sum->wake_up.waker));
}

void wait_put_waker_origin(const struct symbolizer *symbolizer, const struct sum_key *sum,
			   struct buffer *out)
{
	uint32_t frame = origin_of(symbolizer, sum->wake_up.stack).own;
	buffer_put_text(out, name_of_cause(symbolizer->trace, sum)
				     ?: symbolizer_function(symbolizer, frame)->name);
}
