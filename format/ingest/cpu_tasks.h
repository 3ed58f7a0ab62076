/*
 * Which thread each CPU is running, as of the input whose turn it is. It is for a source that knows
 * only the CPU of its samples. A thread counts until the next one comes, since the kernel's work
 * between the two is done on its behalf.
 */
#pragma once

#include "common/base/vector.h"
#include "format/ingest/input.h"

struct cpu_task {
	bool is_known;
	/* The CPU's context switches are recorded. If not, this is the thread that tracing began
	 * in. */
	bool follows_switches;
	uint32_t pid;
	uint32_t tid;
	uint64_t since_ns;
};

/* Indexed by CPU. */
typedef VECTOR(struct cpu_task) cpu_task_vector;

/* Follows the changes that concern it. */
MUST_CHECK struct error *cpu_tasks_apply(cpu_task_vector *tasks, const struct task_change *change);
