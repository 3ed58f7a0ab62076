/*
 * The processes and threads that the records tell of, as of the record being processed: mappings
 * are copied at a fork and cleared at an exec. Each change is written to the trace.
 */
#pragma once

#include "format/ingest/callers.h"
#include "format/ingest/dictionary.h"

/* How the name of the module for a process's executable anonymous memory begins. */
#define JIT_MODULE_PREFIX "[JIT] tid "

struct process {
	uint32_t pid;
	/* In this epoch. */
	uint32_t id;
	size_t thread_count;
	struct address_space space;
	/* Its modules for memory that no file backs, each with a reference. */
	VECTOR(struct module *) anonymous;
};

struct thread {
	uint32_t tid;
	struct process *process;
	char comm[64];
	/* Its row in this epoch, or 0; and the process id that the row names. */
	uint32_t id;
	uint32_t process_id;
	/* The time of its EXIT record, or 0. */
	uint64_t exit_time_ns;

	/* The open regions, outermost first; and the innermost's id in this epoch, or 0. */
	VECTOR(char *) regions;
	uint32_t region_id;

	/* Since when it has been blocked, or 0; and where, if a sample told. */
	uint64_t blocked_since_ns;
	uint32_t blocked_cpu;
	struct callers blocked_callers;

	/* The last count of each inherited event, by the kernel's id. */
	struct map counts;
};

struct task_table {
	struct module_table *modules;
	struct dictionary *dictionary;
	struct map processes;
	struct map threads;
	/* Threads are kept a little beyond their exit, since samples of their end come after it. */
	u32_vector exited;
};

void task_table_deinit(struct task_table *tasks);

struct thread *task_table_find_thread(const struct task_table *tasks, uint32_t pid, uint32_t tid);
/* Finds a thread, or makes one that has a number for its name. */
MUST_CHECK struct error *task_table_thread(struct task_table *tasks, uint32_t pid, uint32_t tid,
					   struct thread **ret);
/* Visits the threads in no order: start `position` at 0 and call until NULL. */
struct thread *task_table_next_thread(const struct task_table *tasks, size_t *position);
/* The thread's id in this epoch. */
MUST_CHECK struct error *task_table_thread_id(struct task_table *tasks, struct thread *thread,
					      uint32_t *ret);

/* For COMM, FORK and EXIT records. */
MUST_CHECK struct error *task_table_apply(struct task_table *tasks,
					  const struct kernel_record *record);
/* For a process's MMAP or MMAP2. `module` is NULL for memory that no file backs. */
MUST_CHECK struct error *task_table_map(struct task_table *tasks,
					const struct kernel_record *record, struct module *module);

/* The process's module for memory that no file backs. The process holds the reference. */
MUST_CHECK struct error *task_table_anonymous_module(struct task_table *tasks,
						     struct process *process, const char *path,
						     bool executable, struct module **ret);

/* Defines every process and its mappings again, for a new epoch. */
MUST_CHECK struct error *task_table_redefine(struct task_table *tasks);
