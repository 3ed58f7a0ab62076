#include "format/ingest/off_cpu.h"

#include "common/base/syscall_name.h"
#include "format/kernel/wait_report.h"

/* A wake-up can overtake the switch of a thread that is going to sleep, by no more than this. */
#define EARLY_WAKE_LIMIT_NS NS_PER_MS
/* Odds follow the recent rate of waits, and so stay up for as long as this after it has fallen. */
#define THINNING_MEMORY_NS NS_PER_SECOND

static struct process_table *processes_of(const struct off_cpu *off_cpu)
{
	return off_cpu->states.processes;
}

static bool is_blind(const struct off_cpu *off_cpu, uint64_t time_ns)
{
	return !off_cpu->event || off_cpu->is_paused || time_ns < off_cpu->gap_end_ns;
}

static struct error *set_state(struct off_cpu *off_cpu, struct thread *thread,
			       enum thread_state state, enum state_cause cause, uint64_t time_ns)
{
	struct trace_state row = { .state = state, .cause = cause, .time_ns = time_ns };
	return state_rows_set(&off_cpu->states, thread, row);
}

/* The unwritten part of a thread's wait, up to `end_ns`. */
static struct sample piece_of_wait(const struct off_cpu *off_cpu, const struct wait *wait,
				   uint64_t end_ns)
{
	return (struct sample){
		.row = { .event = off_cpu->event,
			 .cpu = wait->cpu,
			 .flags = PERF_RECORD_MISC_USER,
			 .time_ns = wait->written_ns,
			 .period = end_ns - wait->written_ns,
			 .data_addr = wait->futex,
			 .syscall = wait->syscall,
			 .waited_ns = wait->written_ns - wait->since_ns },
		.end = STACK_MISSING,
		.stack_use = wait->has_stack ? STACK_USE_SAVED : STACK_USE_OWN,
	};
}

static struct sample last_piece_of_wait(const struct off_cpu *off_cpu, const struct wait *wait,
					uint64_t end_ns)
{
	struct sample piece = piece_of_wait(off_cpu, wait, end_ns);
	piece.row.wake_cause = wait->cause;
	piece.row.waker = wait->waker;
	piece.has_waker_stack = wait->has_waker_stack;
	return piece;
}

static struct error *write_piece(struct off_cpu *off_cpu, struct thread *thread, uint64_t time_ns)
{
	struct wait *wait = &thread->waiting.wait;
	if (!wait->since_ns || time_ns <= wait->written_ns)
		return NULL;
	struct sample piece = piece_of_wait(off_cpu, wait, time_ns);
	piece.row.flags |= SAMPLE_WAIT_CONTINUES;
	wait->written_ns = time_ns;
	return stack_batch_add(off_cpu->stacks, thread, &piece);
}

/*
 * Of the waits that were not chosen, only a stratum's stand-in needs a row. Another may have a
 * stack because it was read asleep, but a row for it would count its place twice.
 */
static struct error *write_thinned(struct off_cpu *off_cpu, struct thread *thread,
				   const struct wait *wait, uint64_t end_ns)
{
	uint32_t thread_id;
	bool is_first, is_kept = wait->odds && wait->has_stack;
	TRY(process_table_thread_id(processes_of(off_cpu), thread, &thread_id));
	TRY(thinning_count(&off_cpu->stacks->rows->thinning, thread_id, end_ns - wait->since_ns,
			   &is_first));
	if (!is_kept && !is_first)
		return NULL;
	struct sample sample = last_piece_of_wait(off_cpu, wait, end_ns);
	sample.row.wait_ns = sample.row.period;
	sample.row.wait_count = is_kept ? wait->odds : 0;
	return stack_batch_add(off_cpu->stacks, thread, &sample);
}

/* Writes the rest of the thread's wait, if it has one, which is over by `time_ns` at the latest. */
static struct error *finish_wait(struct off_cpu *off_cpu, struct thread *thread, uint64_t time_ns)
{
	struct wait wait = thread->waiting.wait;
	thread->waiting.wait = (struct wait){ 0 };
	uint64_t end_ns = wait.woken_ns > wait.since_ns ? wait.woken_ns : time_ns;
	if (!wait.since_ns || end_ns <= wait.written_ns)
		return NULL;
	bool is_short = wait.written_ns == wait.since_ns && end_ns - wait.since_ns < LONG_WAIT_NS;
	bool are_thinned =
		off_cpu->options->waits.are_thinned || end_ns < off_cpu->thinned_until_ns;
	if (are_thinned && is_short && wait.odds != 1)
		return write_thinned(off_cpu, thread, &wait, end_ns);
	struct sample sample = last_piece_of_wait(off_cpu, &wait, end_ns);
	return stack_batch_add(off_cpu->stacks, thread, &sample);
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
	return stack_batch_add(off_cpu->stacks, thread, &stack);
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
	if (wait->odds > 1)
		off_cpu->thinned_until_ns = sample->row.time_ns + THINNING_MEMORY_NS;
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
		return stack_batch_add(off_cpu->stacks, waker, &stack);
	/* An outsider's mappings are unknown, and the kernel's are the same for every thread. */
	stack.chain = kernel_part(stack.chain);
	stack.snapshot = (struct stack_snapshot){ 0 };
	return stack_batch_add(off_cpu->stacks, thread, &stack);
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
	TRY(finish_wait(off_cpu, thread, time_ns));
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
	if (!off_cpu->event)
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
	while (off_cpu->event &&
	       (thread = process_table_next_thread(processes_of(off_cpu), &position))) {
		const struct wait *wait = &thread->waiting.wait;
		if (wait->since_ns && thread->waiting.state == THREAD_RUNNABLE)
			TRY(finish_wait(off_cpu, thread, time_ns));
		else if (time_ns - wait->since_ns >= age_ns)
			TRY(write_piece(off_cpu, thread, time_ns));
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
