/*
 * Which thread each CPU was running, for a source that knows only the CPU of its samples. A thread
 * counts until the next one comes, since the kernel's work between the two is done on its behalf.
 * A tracer's snapshot comes long after its samples, so a traced CPU also remembers earlier threads.
 */
#pragma once

#include "common/base/vector.h"
#include "format/ingest/input.h"
#include "format/trace/writer.h"

struct cpu_task {
	bool is_known;
	/* A context switch says so. If not, this is the thread that tracing began in. */
	bool is_from_switch;
	uint32_t pid;
	uint32_t tid;
	uint64_t since_ns;
};

struct cpu_history {
	bool is_traced;
	/* The newest is last. */
	VECTOR(struct cpu_task) tasks;
};

/* Indexed by CPU. */
typedef VECTOR(struct cpu_history) cpu_history_vector;

void cpu_tasks_deinit(cpu_history_vector *cpus);

/* Follows the changes that concern it. */
MUST_CHECK struct error *cpu_tasks_apply(cpu_history_vector *cpus,
					 const struct task_change *change);

struct cpu_task cpu_tasks_find(const cpu_history_vector *cpus, uint32_t cpu, uint64_t time_ns);

/* Tells a new file which thread each traced CPU is running, as if tracing began there. */
MUST_CHECK struct error *cpu_tasks_restate(const cpu_history_vector *cpus,
					   struct trace_writer *writer);
