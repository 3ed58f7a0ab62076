#include "format/sources/wait_reports.h"

#include "common/base/syscall_name.h"
#include "format/kernel/wait_report.h"

/* The program's, and that of the kernel's function which runs it. */
#define OWN_FRAMES 2

static const struct {
	enum wait_detail_kind kind;
	enum state_cause cause;
} meanings[] = {
	[WAIT_REPORT_BLOCK] = { DETAIL_BLOCK, CAUSE_NONE },
	[WAIT_REPORT_WOKEN_BY_TASK] = { DETAIL_WAKE, CAUSE_THREAD },
	[WAIT_REPORT_WOKEN_BY_INTERRUPT] = { DETAIL_WAKE, CAUSE_INTERRUPT },
	[WAIT_REPORT_WOKEN_BY_TIMER] = { DETAIL_WAKE, CAUSE_TIMER },
	[WAIT_REPORT_WAKER_STACK] = { DETAIL_WAKER_STACK, CAUSE_NONE },
	[WAIT_REPORT_KILLED] = { DETAIL_KILLED, CAUSE_NONE },
};

/* The stack begins in the BPF program, which is of no interest. It is to begin at the wake-up. */
static void skip_own_frames(struct sample *stack)
{
	size_t skipped = (1 + OWN_FRAMES) * sizeof(uint64_t);
	stack->has_ip = false;
	if (span_u64_at(stack->chain, 0) == (uint64_t)PERF_CONTEXT_KERNEL &&
	    span_u64_at(stack->chain, OWN_FRAMES) < (uint64_t)PERF_CONTEXT_MAX &&
	    stack->chain.size >= skipped)
		stack->chain = span_of(stack->chain.data + skipped, stack->chain.size - skipped);
}

struct error *wait_reports_apply(struct ingest *ingest, const struct kernel_record *record,
				 struct sample *stack)
{
	struct cursor cur = cursor_of(record->sample.raw);
	struct wait_report report = CURSOR_READ(&cur, struct wait_report);
	if (cur.failed || report.kind >= ARRAY_SIZE(meanings) ||
	    (report.kind == WAIT_REPORT_WAKER_STACK && !stack))
		return ingest_tally(ingest, TALLY_MALFORMED, 0, 1);
	if (stack)
		skip_own_frames(stack);
	report.comm[sizeof(report.comm) - 1] = '\0';
	struct wait_detail detail = {
		.kind = meanings[report.kind].kind,
		.tid = report.tid,
		.time_ns = record->origin.time_ns,
		.syscall = syscall_of_number(report.syscall, report.is_compat),
		.argument = report.argument,
		.odds = report.odds,
		.cause = meanings[report.kind].cause,
		.waker = { record->origin.pid, record->origin.tid, report.comm },
		.stack = stack,
	};
	return ingest_apply_wait_detail(ingest, &detail);
}
