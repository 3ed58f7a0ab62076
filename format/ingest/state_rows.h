/*
 * Writes the table of states: when each thread ran, waited for a CPU and was blocked, and who woke
 * it. A waker that is no part of the recording gets a row in the table of threads all the same.
 */
#pragma once

#include "format/ingest/processes.h"

struct state_rows {
	struct process_table *processes;
	/* Maps a hash of the ids and name of each such outsider to its id in this epoch. */
	struct map outsiders;
};

void state_rows_deinit(struct state_rows *states);

/* Puts a thread into the state of `row`, whose `thread` is filled in here. */
MUST_CHECK struct error *state_rows_set(struct state_rows *states, struct thread *thread,
					struct trace_state row);
/* The same for a CHANGE_STATE. */
MUST_CHECK struct error *state_rows_copy(struct state_rows *states,
					 const struct task_change *change);
/* States every thread's state again, so that a new file stands on its own. */
MUST_CHECK struct error *state_rows_restate(struct state_rows *states, uint64_t time_ns);

/* The thread that a task is, or NULL for an outsider. */
struct thread *state_rows_find_task(const struct state_rows *states, const struct task_name *task);
/* The id in this epoch of any task. */
MUST_CHECK struct error *state_rows_task_id(struct state_rows *states, const struct task_name *task,
					    uint32_t *ret);
void state_rows_begin_epoch(struct state_rows *states);
