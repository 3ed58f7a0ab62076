#include "format/ingest/off_cpu.h"

#include "common/base/syscall_name.h"

/* A wake-up can overtake the switch of a thread that is going to sleep, by no more than this. */
#define EARLY_WAKE_LIMIT_NS NS_PER_MS

static struct process_table *processes_of(const struct off_cpu *off_cpu)
{
	return off_cpu->states.processes;
}

static bool is_blind(const struct off_cpu *off_cpu, uint64_t time_ns)
{
	return !off_cpu->samples.event || off_cpu->is_paused || time_ns < off_cpu->gap_end_ns;
}

static struct error *set_state(struct off_cpu *off_cpu, struct thread *thread,
			       enum thread_state state, enum state_cause cause, uint64_t time_ns)
{
	struct trace_state row = { .state = state, .cause = cause, .time_ns = time_ns };
	return state_rows_set(&off_cpu->states, thread, row);
}

static void begin_wait(struct wait *wait, const struct task_change *change)
{
	if (wait->woken_ns + EARLY_WAKE_LIMIT_NS < change->time_ns)
		wait->cause = wait->waker = 0;
	wait->since_ns = wait->written_ns = change->time_ns;
	wait->cpu = change->cpu;
}

static struct error *save_stack(struct off_cpu *off_cpu, struct thread *thread,
				const struct sample *sample)
{
	struct sample stack = *sample;
	stack.stack_use = STACK_USE_SAVE;
	thread->waiting.wait.has_stack = true;
	return stack_batch_add(off_cpu->samples.stacks, thread, &stack);
}

/*
 * A thread that is running is in no wait, even if it seemed so: the switch that ended that one was
 * missed, and how long it lasted is unknown.
 */
static void drop_stale_wait(struct thread *thread)
{
	if (thread->waiting.wait.since_ns)
		thread->waiting.wait = (struct wait){ 0 };
}

struct error *off_cpu_note_stack(struct off_cpu *off_cpu, struct thread *thread,
				 const struct sample *sample)
{
	if (is_blind(off_cpu, sample->row.time_ns))
		return NULL;
	drop_stale_wait(thread);
	struct wait *wait = &thread->waiting.wait;
	wait->odds = wait->odds ?: (uint32_t)sample->row.period;
	wait_samples_note_odds(&off_cpu->samples, wait->odds, sample->row.time_ns);
	return save_stack(off_cpu, thread, sample);
}

struct error *off_cpu_note_running(struct off_cpu *off_cpu, struct thread *thread, uint64_t time_ns)
{
	if (is_blind(off_cpu, time_ns) || thread->waiting.state != THREAD_UNKNOWN ||
	    thread->has_exited || thread->tid == 0 || thread->tid == TRACE_NONE)
		return NULL;
	return set_state(off_cpu, thread, THREAD_RUNNING, CAUSE_FOUND, time_ns);
}

static void note_call(const struct off_cpu *off_cpu, struct wait *wait,
		      const struct wait_detail *detail)
{
	wait->syscall = detail->syscall;
	wait->futex =
		syscall_is_futex(off_cpu->options->arch, detail->syscall) ? detail->argument : 0;
}

static struct error *write_wake(struct off_cpu *off_cpu, struct thread *thread, uint64_t time_ns)
{
	const struct wait *wait = &thread->waiting.wait;
	struct trace_state row = { 0, THREAD_RUNNABLE, wait->cause, wait->waker, time_ns };
	return state_rows_set(&off_cpu->states, thread, row);
}

static struct error *note_wake(struct off_cpu *off_cpu, struct thread *thread,
			       const struct wait_detail *detail)
{
	struct wait *wait = &thread->waiting.wait;
	enum thread_state state = thread->waiting.state;
	if ((state == THREAD_RUNNABLE && wait->since_ns) || !thread->waiting.is_recorded)
		return NULL;
	wait->cause = detail->cause;
	wait->woken_ns = detail->time_ns;
	wait->waker = 0;
	wait->waker_tid = detail->waker.tid;
	wait->has_waker_stack = false;
	if (detail->cause == CAUSE_THREAD)
		TRY(state_rows_task_id(&off_cpu->states, &detail->waker, &wait->waker));
	if (state == THREAD_BLOCKED)
		note_call(off_cpu, wait, detail);
	/* A thread that is still on its CPU may or may not go on to block. */
	bool was_asleep = state == THREAD_BLOCKED || state == THREAD_UNKNOWN;
	return was_asleep ? write_wake(off_cpu, thread, detail->time_ns) : NULL;
}

/* The part of a chain that is in the kernel. */
static struct span kernel_part(struct span chain)
{
	size_t count = 0;
	while (count < chain.size / sizeof(uint64_t) &&
	       span_u64_at(chain, count) != (uint64_t)PERF_CONTEXT_USER)
		count++;
	return span_of(chain.data, count * sizeof(uint64_t));
}

static struct error *note_waker_stack(struct off_cpu *off_cpu, struct thread *thread,
				      const struct wait_detail *detail)
{
	struct wait *wait = &thread->waiting.wait;
	if (!wait->waker || wait->waker_tid != detail->waker.tid || !wait->since_ns)
		return NULL;
	wait->has_waker_stack = true;
	struct sample stack = *detail->stack;
	stack.stack_use = STACK_USE_WAKER;
	stack.waiter_tid = thread->tid;
	struct thread *waker = state_rows_find_task(&off_cpu->states, &detail->waker);
	if (waker)
		return stack_batch_add(off_cpu->samples.stacks, waker, &stack);
	/* An outsider's mappings are unknown, and the kernel's are the same for every thread. */
	stack.chain = kernel_part(stack.chain);
	stack.snapshot = (struct stack_snapshot){ 0 };
	return stack_batch_add(off_cpu->samples.stacks, thread, &stack);
}

/* What was read is of this wait only if it began before the reading, and lasted until its end. */
static struct error *note_sleeper(struct off_cpu *off_cpu, struct thread *thread,
				  const struct wait_detail *detail)
{
	struct wait *wait = &thread->waiting.wait;
	if (thread->waiting.state != THREAD_BLOCKED || wait->since_ns > detail->reading_began_ns)
		return NULL;
	if (wait->syscall == SYSCALL_UNKNOWN)
		note_call(off_cpu, wait, detail);
	bool is_news = !wait->has_stack && detail->stack->snapshot.register_mask;
	return is_news ? save_stack(off_cpu, thread, detail->stack) : NULL;
}

struct error *off_cpu_note_detail(struct off_cpu *off_cpu, const struct wait_detail *detail)
{
	struct thread *thread = process_table_find_tid(processes_of(off_cpu), detail->tid);
	if (!thread || thread->has_exited || is_blind(off_cpu, detail->time_ns))
		return NULL;
	switch (detail->kind) {
	case DETAIL_BLOCK:
		drop_stale_wait(thread);
		note_call(off_cpu, &thread->waiting.wait, detail);
		thread->waiting.wait.odds = detail->odds;
		return NULL;
	case DETAIL_WAKE:
		return note_wake(off_cpu, thread, detail);
	case DETAIL_WAKER_STACK:
		return note_waker_stack(off_cpu, thread, detail);
	case DETAIL_SLEEPER:
		return note_sleeper(off_cpu, thread, detail);
	case DETAIL_KILLED:
		thread->waiting.is_killed = true;
		return NULL;
	}
	return NULL;
}

static struct error *apply_run(struct off_cpu *off_cpu, struct thread *thread, uint64_t time_ns)
{
	/* A wake-up that came before the switch counts once it is clear that no other will. */
	if (thread->waiting.state == THREAD_BLOCKED && thread->waiting.wait.cause)
		TRY(write_wake(off_cpu, thread, time_ns));
	TRY(wait_samples_finish(&off_cpu->samples, thread, time_ns));
	return set_state(off_cpu, thread, THREAD_RUNNING, CAUSE_NONE, time_ns);
}

static struct error *apply_switch(struct off_cpu *off_cpu, const struct task_change *change)
{
	/* Thread 0 is every CPU's idle loop, and a thread that is nearly gone has no number. */
	if (change->tid == 0 || change->tid == TRACE_NONE)
		return NULL;
	struct thread *thread;
	TRY(process_table_thread(processes_of(off_cpu), change->pid, change->tid, &thread));
	if (thread->has_exited)
		return NULL;
	if (change->kind == CHANGE_RUN)
		return apply_run(off_cpu, thread, change->time_ns);
	if (change->kind == CHANGE_PREEMPT) {
		thread->waiting.wait = (struct wait){ 0 };
		return set_state(off_cpu, thread, THREAD_RUNNABLE, CAUSE_PREEMPTED,
				 change->time_ns);
	}
	drop_stale_wait(thread);
	begin_wait(&thread->waiting.wait, change);
	return set_state(off_cpu, thread, THREAD_BLOCKED, CAUSE_NONE, change->time_ns);
}

/* /proc tells of a thread only until its own switches do. */
static struct error *apply_found(struct off_cpu *off_cpu, struct thread *thread,
				 const struct task_change *change)
{
	if (change->kind == CHANGE_FOUND_RUNNING)
		return off_cpu_note_running(off_cpu, thread, change->time_ns);
	if (thread->waiting.state != THREAD_UNKNOWN || thread->has_exited)
		return NULL;
	thread->waiting.wait = (struct wait){ .odds = 1 };
	begin_wait(&thread->waiting.wait, change);
	return set_state(off_cpu, thread, THREAD_BLOCKED, CAUSE_FOUND, change->time_ns);
}

static struct error *apply_fork(struct off_cpu *off_cpu, struct thread *thread,
				const struct task_change *change)
{
	struct thread *creator =
		process_table_find_tid(processes_of(off_cpu), change->fork.parent_tid);
	struct trace_state row = { 0, THREAD_RUNNABLE, CAUSE_CREATED, 0, change->time_ns };
	if (creator) {
		TRY(off_cpu_note_running(off_cpu, creator, change->time_ns));
		TRY(process_table_thread_id(processes_of(off_cpu), creator, &row.waker));
	}
	return state_rows_set(&off_cpu->states, thread, row);
}

static struct error *apply_exit(struct off_cpu *off_cpu, struct thread *thread, uint64_t time_ns)
{
	thread->waiting.wait = (struct wait){ 0 };
	if (!thread->waiting.is_recorded || thread->waiting.state == THREAD_EXITED)
		return NULL;
	enum state_cause cause = thread->waiting.is_killed ? CAUSE_KILLED : CAUSE_NONE;
	return set_state(off_cpu, thread, THREAD_EXITED, cause, time_ns);
}

/* A thread that calls exec takes over the id of its leader. No record says that its own is gone. */
static struct error *replace_leader(struct off_cpu *off_cpu, struct thread *leader,
				    uint64_t time_ns)
{
	size_t position = 0;
	struct thread *thread;
	while ((thread = process_table_next_thread(processes_of(off_cpu), &position))) {
		if (thread->process == leader->process)
			TRY(apply_exit(off_cpu, thread, time_ns));
	}
	leader->waiting = (struct wait_state){ 0 };
	return off_cpu_note_running(off_cpu, leader, time_ns);
}

/* Switches go unrecorded from here on, so what the threads do is unknown. */
static struct error *go_blind(struct off_cpu *off_cpu, uint64_t time_ns)
{
	TRY(off_cpu_flush(off_cpu, time_ns, 0));
	size_t position = 0;
	struct thread *thread;
	while ((thread = process_table_next_thread(processes_of(off_cpu), &position))) {
		enum thread_state state = thread->waiting.state;
		thread->waiting.wait = (struct wait){ 0 };
		if (state != THREAD_UNKNOWN && state != THREAD_EXITED)
			TRY(set_state(off_cpu, thread, THREAD_UNKNOWN, CAUSE_NONE, time_ns));
	}
	return NULL;
}

static struct error *apply_to_thread(struct off_cpu *off_cpu, const struct task_change *change)
{
	struct thread *thread =
		process_table_find_thread(processes_of(off_cpu), change->pid, change->tid);
	if (thread && change->kind == CHANGE_EXIT)
		return apply_exit(off_cpu, thread, change->time_ns);
	if (thread && change->kind == CHANGE_EXEC && thread->waiting.state == THREAD_EXITED)
		return replace_leader(off_cpu, thread, change->time_ns);
	if (!thread || is_blind(off_cpu, change->time_ns))
		return NULL;
	if (change->kind == CHANGE_FOUND_RUNNING || change->kind == CHANGE_FOUND_BLOCKED)
		return apply_found(off_cpu, thread, change);
	/* Otherwise a thread's life begins with its first switch or sample. */
	if (!off_cpu->options->waits.cover_every_task)
		return NULL;
	if (change->kind == CHANGE_FORK && !change->fork.existed)
		return apply_fork(off_cpu, thread, change);
	return change->kind == CHANGE_EXEC ? off_cpu_note_running(off_cpu, thread, change->time_ns)
					   : NULL;
}

struct error *off_cpu_apply(struct off_cpu *off_cpu, const struct task_change *change)
{
	if (!off_cpu->samples.event)
		return NULL;
	switch (change->kind) {
	case CHANGE_BLOCK:
	case CHANGE_PREEMPT:
	case CHANGE_RUN:
		return is_blind(off_cpu, change->time_ns) ? NULL : apply_switch(off_cpu, change);
	case CHANGE_PAUSE:
		off_cpu->is_paused = true;
		return go_blind(off_cpu, change->time_ns);
	case CHANGE_RESUME:
		off_cpu->is_paused = false;
		return NULL;
	case CHANGE_GAP:
		off_cpu->gap_end_ns = MAX(off_cpu->gap_end_ns, change->until_ns);
		return go_blind(off_cpu, change->time_ns);
	default:
		return apply_to_thread(off_cpu, change);
	}
}

struct error *off_cpu_flush(struct off_cpu *off_cpu, uint64_t time_ns, uint64_t age_ns)
{
	size_t position = 0;
	struct thread *thread;
	while (off_cpu->samples.event &&
	       (thread = process_table_next_thread(processes_of(off_cpu), &position))) {
		const struct wait *wait = &thread->waiting.wait;
		if (wait->since_ns && thread->waiting.state == THREAD_RUNNABLE)
			TRY(wait_samples_finish(&off_cpu->samples, thread, time_ns));
		else if (time_ns - wait->since_ns >= age_ns)
			TRY(wait_samples_add_piece(&off_cpu->samples, thread, time_ns));
	}
	return NULL;
}

void off_cpu_begin_epoch(struct off_cpu *off_cpu)
{
	state_rows_begin_epoch(&off_cpu->states);
	size_t position = 0;
	struct thread *thread;
	while ((thread = process_table_next_thread(processes_of(off_cpu), &position))) {
		struct wait *wait = &thread->waiting.wait;
		wait->cause = wait->waker = 0;
		wait->has_waker_stack = false;
	}
}
