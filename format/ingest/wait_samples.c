#include "format/ingest/wait_samples.h"

#include "format/kernel/wait_report.h"

/* Odds follow the recent rate of waits, and so stay up for as long as this after it has fallen. */
#define THINNING_MEMORY_NS NS_PER_SECOND

void wait_samples_note_odds(struct wait_samples *samples, uint32_t odds, uint64_t time_ns)
{
	if (odds > 1)
		samples->thinned_until_ns = time_ns + THINNING_MEMORY_NS;
}

/* The unwritten part of a thread's wait, up to `end_ns`. */
static struct sample piece_of_wait(const struct wait_samples *samples, const struct wait *wait,
				   uint64_t end_ns)
{
	return (struct sample){
		.row = { .event = samples->event,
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

static struct sample last_piece_of_wait(const struct wait_samples *samples, const struct wait *wait,
					uint64_t end_ns)
{
	struct sample piece = piece_of_wait(samples, wait, end_ns);
	piece.row.wake_cause = wait->cause;
	piece.row.waker = wait->waker;
	piece.has_waker_stack = wait->has_waker_stack;
	return piece;
}

struct error *wait_samples_add_piece(struct wait_samples *samples, struct thread *thread,
				     uint64_t time_ns)
{
	struct wait *wait = &thread->waiting.wait;
	if (!wait->since_ns || time_ns <= wait->written_ns)
		return NULL;
	struct sample piece = piece_of_wait(samples, wait, time_ns);
	piece.row.flags |= SAMPLE_WAIT_CONTINUES;
	wait->written_ns = time_ns;
	return stack_batch_add(samples->stacks, thread, &piece);
}

/*
 * Of the waits that were not chosen, only a stratum's stand-in needs a row. Another may have a
 * stack because it was read asleep, but a row for it would count its place twice.
 */
static struct error *write_thinned(struct wait_samples *samples, struct thread *thread,
				   const struct wait *wait, uint64_t end_ns)
{
	uint32_t thread_id;
	bool is_first, is_kept = wait->odds && wait->has_stack;
	TRY(process_table_thread_id(samples->stacks->processes, thread, &thread_id));
	TRY(thinning_count(&samples->stacks->rows->thinning, thread_id, end_ns - wait->since_ns,
			   &is_first));
	if (!is_kept && !is_first)
		return NULL;
	struct sample sample = last_piece_of_wait(samples, wait, end_ns);
	sample.is_thinned = true;
	sample.row.wait_ns = sample.row.period;
	sample.row.wait_count = is_kept ? wait->odds : 0;
	return stack_batch_add(samples->stacks, thread, &sample);
}

struct error *wait_samples_finish(struct wait_samples *samples, struct thread *thread,
				  uint64_t time_ns)
{
	struct wait wait = thread->waiting.wait;
	thread->waiting.wait = (struct wait){ 0 };
	uint64_t end_ns = wait.woken_ns > wait.since_ns ? wait.woken_ns : time_ns;
	if (!wait.since_ns || end_ns <= wait.written_ns)
		return NULL;
	bool is_short = wait.written_ns == wait.since_ns && end_ns - wait.since_ns < LONG_WAIT_NS;
	bool are_thinned = samples->are_always_thinned || end_ns < samples->thinned_until_ns;
	if (are_thinned && is_short && wait.odds != 1)
		return write_thinned(samples, thread, &wait, end_ns);
	struct sample sample = last_piece_of_wait(samples, &wait, end_ns);
	return stack_batch_add(samples->stacks, thread, &sample);
}
