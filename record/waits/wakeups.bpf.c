/*
 * Reports who wakes the recorded threads, and decides which waits get stacks.
 *
 * on_switch() filters the samples of the context-switch event. That event follows the target,
 * whatever kind it is, so the threads that it sees are those whose wake-ups matter. on_waking()
 * runs in the waker. The other programs keep track of whether a CPU is in an interrupt: the
 * kernel's own count of that is out of BPF's reach without CONFIG_KALLSYMS_ALL.
 */
#include <stdbool.h>

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "format/kernel/wait_report.h"
#include "record/bpf/thread_id.bpf.h"
#include "record/waits/wakeups_maps.h"

/*
 * About 2,000 waits a second get stacks, which bounds the recorder's work. A burst may have four
 * times that rate, which a ring can hold. Each place where a thread blocks may have 60 a second.
 * The windows over which this is counted are 2^29 ns (half a second) and 2^23 ns (8 ms) long.
 */
#define WINDOW_SHIFT 29
#define STACKS_PER_WINDOW 1024
#define STACKS_PER_SITE 32
#define BURST_SHIFT 23
#define STACKS_PER_BURST 64
#define SITE_BITS 12
#define MAX_WATCHED_THREADS 65536

/* The kernel's own constants. */
#define TASK_RUNNING 0
#define PF_IO_WORKER 0x10
#define PF_SIGNALED 0x400
#define PF_KTHREAD 0x200000
#define X86_TS_COMPAT 2
#define ARM64_PSR_MODE32 0x10
#define TIMER_SOFTIRQ 1
#define NET_RX_SOFTIRQ 3

/* The parts of the kernel's types that are used. libbpf finds where they really are. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct thread_info {
	__u32 status;
};

struct task_struct {
	struct thread_info thread_info;
	unsigned int __state;
	unsigned int flags;
	int on_cpu;
	int pid;
};

struct pt_regs___x86 {
	unsigned long bx, di, orig_ax, ip, sp;
};

struct pt_regs___arm64 {
	__u64 sp, pc, pstate, orig_x0;
	__s32 syscallno;
};
#pragma clang attribute pop

/* How often something happened in this window and the one before. Races only blur the counts. */
struct rate {
	__u64 window;
	__u32 count;
	__u32 previous_count;
};

enum rate_index {
	/* These two are counted over a burst, and the others over a window. */
	RATE_BURST_WAITS,
	RATE_BURST_KEPT_WAITS,
	RATE_WAITS,
	RATE_KEPT_WAITS,
	RATE_LONG_WAITS,
	RATE_FIRST_SITE,
};

struct cpu_context {
	bool in_interrupt;
	bool in_timer;
	__u32 softirq;
	/* The task on whose time a softirq is running, or 0. */
	__u64 softirq_host;
	/* The task that has just sent a packet to this same machine, or 0. */
	__u64 local_sender;
};

#define MAP(name, map_type, entries, value_type) \
	struct {                                 \
		__uint(type, map_type);          \
		__uint(max_entries, entries);    \
		__type(key, __u32);              \
		__type(value, value_type);       \
	} name SEC(".maps")

MAP(settings, BPF_MAP_TYPE_ARRAY, 1, struct wakeup_settings);
MAP(threads, BPF_MAP_TYPE_LRU_HASH, MAX_WATCHED_THREADS, struct watched_thread);
MAP(rates, BPF_MAP_TYPE_ARRAY, RATE_FIRST_SITE + (1 << SITE_BITS), struct rate);
MAP(contexts, BPF_MAP_TYPE_PERCPU_ARRAY, 1, struct cpu_context);
/* Each CPU's events: for reports alone, and for those with the running task's stack. */
MAP(reports, BPF_MAP_TYPE_PERF_EVENT_ARRAY, 0, __u32);
MAP(waker_stacks, BPF_MAP_TYPE_PERF_EVENT_ARRAY, 0, __u32);
/* An event has only one program, which may hand over to a second. */
MAP(after_switch, BPF_MAP_TYPE_PROG_ARRAY, 1, __u32);

/* The kernel lends its tracing helpers only to programs under a licence that fits its own. */
const char licence[] SEC("license") = "Dual MIT/GPL";

static __always_inline void *item(void *map, __u32 key)
{
	return bpf_map_lookup_elem(map, &key);
}

/* The thread's id as pmrec sees it, or 0 if it is outside pmrec's namespace. */
static __always_inline __u32 visible_tid(struct task_struct *task)
{
	const struct wakeup_settings *chosen = item(&settings, 0);
	return thread_id_in(task, chosen ? chosen->pid_namespace : 0);
}

/*
 * Fills in the system call that a task is in. Returns a number for the place that it called from.
 */
static __always_inline __u64 read_call(struct task_struct *task, struct wait_report *report)
{
	report->syscall = -1;
	if (task->flags & (PF_KTHREAD | PF_IO_WORKER))
		return 0;
	const struct pt_regs___x86 *x86 = (const void *)bpf_task_pt_regs(task);
	const struct pt_regs___arm64 *arm64 = (const void *)x86;
	if (bpf_core_field_exists(x86->orig_ax)) {
		report->is_compat = (task->thread_info.status & X86_TS_COMPAT) != 0;
		report->syscall = (__s32)x86->orig_ax;
		report->argument = report->is_compat ? BPF_CORE_READ(x86, bx) : x86->di;
		return x86->ip ^ x86->sp;
	}
	report->is_compat = (BPF_CORE_READ(arm64, pstate) & ARM64_PSR_MODE32) != 0;
	report->syscall = BPF_CORE_READ(arm64, syscallno);
	report->argument = BPF_CORE_READ(arm64, orig_x0);
	return BPF_CORE_READ(arm64, pc) ^ BPF_CORE_READ(arm64, sp);
}

/* Adds `amount` to a rate, and returns the higher of its two counts. */
static __always_inline __u32 raise_rate(__u32 index, __u64 now_ns, __u32 amount)
{
	struct rate *rate = item(&rates, index);
	if (!rate)
		return 0;
	__u64 window = now_ns >> (index < RATE_WAITS ? BURST_SHIFT : WINDOW_SHIFT);
	if (window > rate->window) {
		rate->previous_count = window == rate->window + 1 ? rate->count : 0;
		rate->count = 0;
		rate->window = window;
	}
	rate->count += amount;
	return rate->count > rate->previous_count ? rate->count : rate->previous_count;
}

/*
 * One in how many waits at this site to keep. A site where a thread seldom blocks keeps them all,
 * however busy others are, unless there are too many such sites.
 */
static __always_inline __u32 choose_odds(__u64 site, __u64 now_ns)
{
	__u32 slot = (site * 0x9e3779b97f4a7c15) >> (64 - SITE_BITS);
	__u32 own = raise_rate(RATE_FIRST_SITE + slot, now_ns, 1) / STACKS_PER_SITE;
	__u32 lasting = raise_rate(RATE_WAITS, now_ns, 1) / STACKS_PER_WINDOW;
	__u32 burst = raise_rate(RATE_BURST_WAITS, now_ns, 1) / STACKS_PER_BURST;
	__u32 overall = burst > lasting ? burst : lasting;
	bool has_room = raise_rate(RATE_KEPT_WAITS, now_ns, 0) < 3 * STACKS_PER_WINDOW / 2 &&
			raise_rate(RATE_BURST_KEPT_WAITS, now_ns, 0) < 3 * STACKS_PER_BURST / 2;
	return 1 + (has_room && own < overall ? own : overall);
}

/* Returns whether the kernel is to write the sample, with the stack where the thread blocks. */
SEC("perf_event")
int on_switch(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct wait_report report = { .kind = WAIT_REPORT_BLOCK, .tid = visible_tid(task) };
	if (!report.tid)
		return false;
	struct watched_thread now = { 0 };
	if (task->__state != TASK_RUNNING) {
		now.blocked_since_ns = bpf_ktime_get_ns();
		report.odds =
			choose_odds(read_call(task, &report) ^ report.tid, now.blocked_since_ns);
		now.has_stack = bpf_get_prandom_u32() % report.odds == 0;
	}
	struct watched_thread *thread = item(&threads, report.tid);
	if (thread)
		*thread = now;
	else
		bpf_map_update_elem(&threads, &report.tid, &now, BPF_ANY);
	if (!now.has_stack)
		return false;
	raise_rate(RATE_KEPT_WAITS, now.blocked_since_ns, 1);
	raise_rate(RATE_BURST_KEPT_WAITS, now.blocked_since_ns, 1);
	bpf_perf_event_output(context, &reports, BPF_F_CURRENT_CPU, &report, sizeof(report));
	bpf_tail_call(context, &after_switch, 0);
	return true;
}

static __always_inline __u16 kind_of_waker(void)
{
	const struct cpu_context *cpu = item(&contexts, 0);
	__u64 task = bpf_get_current_task();
	if (!cpu)
		return WAIT_REPORT_WOKEN_BY_INTERRUPT;
	bool in_softirq = cpu->softirq_host == task && !cpu->in_interrupt;
	if (cpu->in_timer || (in_softirq && cpu->softirq == TIMER_SOFTIRQ))
		return WAIT_REPORT_WOKEN_BY_TIMER;
	/* A packet to this machine is received in a softirq, but within the call that sends it. */
	if (in_softirq && cpu->softirq == NET_RX_SOFTIRQ && cpu->local_sender == task)
		return WAIT_REPORT_WOKEN_BY_TASK;
	bool is_idle = (__u32)bpf_get_current_pid_tgid() == 0;
	return cpu->in_interrupt || in_softirq || is_idle ? WAIT_REPORT_WOKEN_BY_INTERRUPT
							  : WAIT_REPORT_WOKEN_BY_TASK;
}

/* The more long waits end, the longer one must be for its waker's stack to be taken. */
static __always_inline bool wants_waker_stack(const struct watched_thread *thread)
{
	if (thread->has_stack || !thread->blocked_since_ns)
		return thread->has_stack;
	__u64 now_ns = bpf_ktime_get_ns(), waited_ns = now_ns - thread->blocked_since_ns;
	/* The wait is timed a little differently here than in the trace. */
	if (waited_ns < LONG_WAIT_NS - LONG_WAIT_NS / 16)
		return false;
	__u32 doublings = raise_rate(RATE_LONG_WAITS, now_ns, 0) / STACKS_PER_WINDOW;
	if (doublings && waited_ns >> doublings < LONG_WAIT_NS)
		return false;
	raise_rate(RATE_LONG_WAITS, now_ns, 1);
	return true;
}

/* The size of the field depends on the kernel's version, and one for a single CPU lacks it. */
static __always_inline bool is_on_cpu(struct task_struct *task)
{
	return bpf_core_field_exists(task->on_cpu) && BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);
}

SEC("tp_btf/sched_waking")
int on_waking(__u64 *arguments)
{
	struct task_struct *task = (struct task_struct *)arguments[0];
	struct wait_report report = { .tid = visible_tid(task) };
	struct watched_thread *thread = item(&threads, report.tid);
	/* A thread that is still on its CPU may be on its way to its first switch. */
	if (!thread && !is_on_cpu(task))
		return 0;
	report.kind = kind_of_waker();
	read_call(task, &report);
	bpf_get_current_comm(report.comm, sizeof(report.comm));
	bpf_perf_event_output(arguments, &reports, BPF_F_CURRENT_CPU, &report, sizeof(report));
	if (!thread)
		return 0;
	if (report.kind == WAIT_REPORT_WOKEN_BY_TASK && wants_waker_stack(thread)) {
		report.kind = WAIT_REPORT_WAKER_STACK;
		bpf_perf_event_output(arguments, &waker_stacks, BPF_F_CURRENT_CPU, &report,
				      sizeof(report));
	}
	*thread = (struct watched_thread){ 0 };
	return 0;
}

SEC("tp_btf/sched_process_exit")
int on_exit(__u64 *arguments)
{
	struct task_struct *task = (struct task_struct *)arguments[0];
	struct wait_report report = { .kind = WAIT_REPORT_KILLED, .tid = visible_tid(task) };
	bpf_map_delete_elem(&threads, &report.tid);
	if (task->flags & PF_SIGNALED)
		bpf_perf_event_output(arguments, &reports, BPF_F_CURRENT_CPU, &report,
				      sizeof(report));
	return 0;
}

/* Defines a program that changes `cpu`, the CPU's context. wakeups.c names its tracepoints. */
#define CONTEXT_PROGRAM(name, ...)                            \
	SEC("raw_tp")                                         \
	int name(__u64 *arguments)                            \
	{                                                     \
		struct cpu_context *cpu = item(&contexts, 0); \
		if (cpu) {                                    \
			__VA_ARGS__;                          \
		}                                             \
		return 0;                                     \
	}

CONTEXT_PROGRAM(enter_interrupt, cpu->in_interrupt = true)
CONTEXT_PROGRAM(leave_interrupt, cpu->in_interrupt = false)
CONTEXT_PROGRAM(enter_timer, cpu->in_timer = true)
CONTEXT_PROGRAM(leave_timer, cpu->in_timer = false)
CONTEXT_PROGRAM(enter_softirq, cpu->softirq = arguments[0],
		cpu->softirq_host = bpf_get_current_task())
CONTEXT_PROGRAM(leave_softirq, cpu->softirq_host = 0,
		cpu->local_sender = arguments[0] == NET_RX_SOFTIRQ ? 0 : cpu->local_sender)
CONTEXT_PROGRAM(loop_packet_back, if (!cpu->in_interrupt && !cpu->softirq_host)
					  cpu->local_sender = bpf_get_current_task())
