#include "format/ingest/state_rows.h"

#include <xxhash.h>

void state_rows_deinit(struct state_rows *states)
{
	map_deinit(&states->outsiders);
}

struct error *state_rows_set(struct state_rows *states, struct thread *thread,
			     struct trace_state row)
{
	thread->waiting.state = row.state;
	thread->waiting.is_recorded = true;
	TRY(process_table_thread_id(states->processes, thread, &row.thread));
	return trace_writer_add(states->processes->dictionary->writer, TRACE_STATES, &row, NULL);
}

struct error *state_rows_restate(struct state_rows *states, uint64_t time_ns)
{
	size_t position = 0;
	struct thread *thread;
	while ((thread = process_table_next_thread(states->processes, &position))) {
		struct trace_state row = { .state = thread->waiting.state,
					   .cause = CAUSE_FOUND,
					   .time_ns = time_ns };
		if (thread->waiting.is_recorded && row.state != THREAD_EXITED)
			TRY(state_rows_set(states, thread, row));
	}
	return NULL;
}

struct thread *state_rows_find_task(const struct state_rows *states, const struct task_name *task)
{
	/* Every task outside the PID namespace has the id 0. */
	struct thread *thread =
		task->tid ? process_table_find_thread(states->processes, task->pid, task->tid)
			  : NULL;
	/* A thread wakes others as it exits. Later, an outsider may be given its id. */
	bool is_reused = thread && thread->has_exited && strcmp(thread->comm, task->comm) != 0;
	return is_reused ? NULL : thread;
}

struct error *state_rows_task_id(struct state_rows *states, const struct task_name *task,
				 uint32_t *ret)
{
	struct thread *thread = state_rows_find_task(states, task);
	/* One that began just as the recording did may have only a number for its name. */
	if (thread && thread->comm[0] == ':' && *task->comm && *task->comm != ':') {
		snprintf(thread->comm, sizeof(thread->comm), "%s", task->comm);
		thread->id = 0;
	}
	if (thread)
		return process_table_thread_id(states->processes, thread, ret);
	uint64_t hash = XXH3_64bits_withSeed(task->comm, strlen(task->comm),
					     hash_word(map_pair(task->pid, task->tid)));
	*ret = (uint32_t)map_get(&states->outsiders, hash);
	if (*ret)
		return NULL;
	struct dictionary *dictionary = states->processes->dictionary;
	struct trace_process process = { .pid = task->pid ?: TRACE_NONE };
	struct trace_thread row = { .tid = task->tid ?: TRACE_NONE, .comm = task->comm };
	TRY(dictionary_add(dictionary, TRACE_PROCESSES, &process, &row.process));
	TRY(dictionary_add(dictionary, TRACE_THREADS, &row, ret));
	TRY_ALLOC(map_put(&states->outsiders, hash, *ret));
	return NULL;
}

void state_rows_begin_epoch(struct state_rows *states)
{
	map_clear(&states->outsiders);
}

struct error *state_rows_copy(struct state_rows *states, const struct task_change *change)
{
	struct trace_state row = { 0, change->state.state, change->state.cause, 0,
				   change->time_ns };
	struct task_name waker = { change->state.waker_pid, change->state.waker_tid, change->name };
	if (waker.tid)
		TRY(state_rows_task_id(states, &waker, &row.waker));
	struct thread *thread;
	TRY(process_table_thread(states->processes, change->pid, change->tid, &thread));
	return state_rows_set(states, thread, row);
}
