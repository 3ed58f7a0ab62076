/* What /proc says about running processes. Any of them may be gone by the time it is asked. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/vector.h"

/* Both append in rising order. A process that is gone has no threads. */
MUST_CHECK struct error *proc_list_processes(u32_vector *ret);
MUST_CHECK struct error *proc_list_threads(uint32_t pid, u32_vector *ret);

struct proc_task {
	char name[64];
	/* As ps shows it: R is running, S and D are blocked, Z has exited. */
	char state;
	uint32_t pid;
	uint32_t parent_pid;
	uint32_t thread_count;
	/* The thread that traces it, or 0. */
	uint32_t tracer_pid;
	/* Signal 1 is the lowest bit. */
	uint64_t blocked_signals;
};

/* Fails if there is no such thread, or for a shortage. */
MUST_CHECK struct error *proc_load_task(uint32_t tid, struct proc_task *ret);
/* For callers that can do without the answer, whatever the reason. */
bool proc_read_task(uint32_t tid, struct proc_task *ret);

/*
 * Appends the running descendants of `ancestors` that are not among them, parents first. pmrec
 * and what it started are left out, since the user's shell may be an ancestor.
 */
MUST_CHECK struct error *proc_list_descendants(const u32_vector *ancestors, u32_vector *ret);

enum proc_progress {
	PROC_GONE,
	PROC_NOT_RUN_YET,
	PROC_HAS_RUN,
};

enum proc_progress proc_read_progress(uint32_t tid);

bool proc_handles_signal(uint32_t pid, int number);

/*
 * Appends a process's arguments, each ended by a NUL, up to a limit. There are none during an exec,
 * after the exit, and in a thread of the kernel. Returns false if there is no such process.
 */
bool proc_read_arguments(uint32_t pid, struct buffer *ret);

/* The inode of pmrec's PID namespace, or 0 if that is the first, where every process has an id. */
uint64_t proc_pid_namespace(void);

/* Fails if /proc numbers processes otherwise than the system calls do. */
MUST_CHECK struct error *proc_check_numbering(void);
