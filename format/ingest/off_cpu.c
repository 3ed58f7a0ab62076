#include "format/ingest/off_cpu.h"

/* Makes a sample of the time that a blocked thread has waited, up to `time_ns`. */
static struct error *add_wait(struct off_cpu *off_cpu, struct thread *thread, uint64_t time_ns)
{
	if (!thread->blocked.since_ns || time_ns <= thread->blocked.since_ns)
		return NULL;
	struct sample wait = {
		.row = { .event = off_cpu->event,
			 .cpu = thread->blocked.cpu,
			 .flags = PERF_RECORD_MISC_USER,
			 .time_ns = thread->blocked.since_ns,
			 .period = time_ns - thread->blocked.since_ns },
		.end = STACK_MISSING,
		.stack_use = thread->blocked.has_stack ? STACK_USE_SAVED : STACK_USE_OWN,
	};
	thread->blocked.since_ns = time_ns;
	return stack_batch_add(off_cpu->stacks, thread, &wait);
}

static void end_wait(struct thread *thread)
{
	thread->blocked.since_ns = 0;
	thread->blocked.has_stack = false;
}

struct error *off_cpu_note_stack(struct off_cpu *off_cpu, struct thread *thread,
				 const struct sample *sample)
{
	struct sample stack = *sample;
	stack.stack_use = STACK_USE_SAVE;
	thread->blocked.has_stack = true;
	return stack_batch_add(off_cpu->stacks, thread, &stack);
}

static struct error *apply_switch(struct off_cpu *off_cpu, const struct task_change *change)
{
	/* Thread 0 is every CPU's idle loop, and a thread that is nearly gone has no number. */
	if (change->tid == 0 || change->tid == TRACE_NONE)
		return NULL;
	struct thread *thread;
	TRY(process_table_thread(off_cpu->processes, change->pid, change->tid, &thread));
	if (change->kind == CHANGE_BLOCK && !thread->has_exited) {
		thread->blocked.since_ns = change->time_ns;
		thread->blocked.cpu = change->cpu;
		return NULL;
	}
	if (change->kind == CHANGE_RUN)
		TRY(add_wait(off_cpu, thread, change->time_ns));
	end_wait(thread);
	return NULL;
}

struct error *off_cpu_apply(struct off_cpu *off_cpu, const struct task_change *change)
{
	if (!off_cpu->event)
		return NULL;
	enum change_kind kind = change->kind;
	if (kind == CHANGE_BLOCK || kind == CHANGE_PREEMPT || kind == CHANGE_RUN)
		return apply_switch(off_cpu, change);
	struct thread *thread =
		process_table_find_thread(off_cpu->processes, change->pid, change->tid);
	if (kind == CHANGE_EXIT && thread)
		end_wait(thread);
	return NULL;
}

struct error *off_cpu_flush(struct off_cpu *off_cpu, uint64_t time_ns)
{
	size_t position = 0;
	struct thread *thread;
	while ((thread = process_table_next_thread(off_cpu->processes, &position)))
		TRY(add_wait(off_cpu, thread, time_ns));
	return NULL;
}

struct error *off_cpu_end_waits(struct off_cpu *off_cpu, uint64_t time_ns)
{
	TRY(off_cpu_flush(off_cpu, time_ns));
	size_t position = 0;
	struct thread *thread;
	while ((thread = process_table_next_thread(off_cpu->processes, &position)))
		end_wait(thread);
	return NULL;
}
