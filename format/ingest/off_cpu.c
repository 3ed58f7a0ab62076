#include "format/ingest/state.h"

/* Writes the time that a blocked thread has waited, up to `time_ns`. */
static struct error *write_wait(struct ingest *ingest, struct thread *thread, uint64_t time_ns)
{
	if (!thread->blocked_since_ns || time_ns <= thread->blocked_since_ns)
		return NULL;
	struct callers *callers = &thread->blocked_callers;
	if (!callers->addresses.count)
		callers->end = STACK_MISSING;
	bool in_kernel =
		callers->addresses.count && callers->addresses.items[0].mode == ADDRESS_KERNEL;
	struct trace_sample row = {
		.event = ingest->off_cpu_event,
		.cpu = thread->blocked_cpu,
		.flags = in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER,
		.time_ns = thread->blocked_since_ns,
		.period = time_ns - thread->blocked_since_ns,
	};
	thread->blocked_since_ns = time_ns;
	TRY(samples_place(ingest, thread, callers, &row));
	return trace_writer_add(ingest->dictionary.writer, TRACE_SAMPLES, &row, NULL);
}

struct error *off_cpu_switch(struct ingest *ingest, const struct kernel_record *record)
{
	const struct record_origin *origin = &record->origin;
	/* Thread 0 is every CPU's idle loop, and a thread that is nearly gone has no number. */
	if (!ingest->off_cpu_event || origin->tid == 0 || origin->tid == TRACE_NONE)
		return NULL;
	struct thread *thread;
	TRY(task_table_thread(&ingest->tasks, origin->pid, origin->tid, &thread));
	bool leaves = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
	if (leaves && !(record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) &&
	    !thread->exit_time_ns) {
		thread->blocked_since_ns = origin->time_ns;
		thread->blocked_cpu = origin->cpu;
		return NULL;
	}
	if (!leaves)
		TRY(write_wait(ingest, thread, origin->time_ns));
	thread->blocked_since_ns = 0;
	thread->blocked_callers.addresses.count = 0;
	return NULL;
}

struct error *off_cpu_flush(struct ingest *ingest, uint64_t time_ns)
{
	size_t position = 0;
	for (struct thread *thread; (thread = task_table_next_thread(&ingest->tasks, &position));)
		TRY(write_wait(ingest, thread, time_ns));
	return NULL;
}

struct error *ingest_end_waits(struct ingest *ingest)
{
	TRY(off_cpu_flush(ingest, ingest->time_ns));
	size_t position = 0;
	for (struct thread *thread; (thread = task_table_next_thread(&ingest->tasks, &position));) {
		thread->blocked_since_ns = 0;
		thread->blocked_callers.addresses.count = 0;
	}
	return NULL;
}
