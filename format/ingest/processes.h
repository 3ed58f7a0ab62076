/*
 * The second stage: the processes and threads as of the input whose turn it is. Mappings are copied
 * at a fork and cleared at an exec, and each change is written to the trace. A sample leaves this
 * stage with a context, which keeps what was true at its time while the stage moves on.
 */
#pragma once

#include "format/ingest/callers.h"
#include "format/ingest/cgroups.h"
#include "format/ingest/regions.h"
#include "format/ingest/wait_state.h"

struct process {
	uint32_t pid;
	/* Its row in this epoch, or 0 until something refers to it. */
	uint32_t id;
	bool has_begun;
	/*
	 * The time of the latest change to its mappings, or to the names or regions of its threads.
	 */
	uint64_t changed_ns;
	size_t thread_count;
	/* Scratch for process_table_unmap_ended(). */
	bool is_alive;
	/* The time of its fork or last exec, and the arguments that it has had since, if known. */
	uint64_t began_ns;
	struct buffer arguments;
	/* 0 if unknown. */
	uint32_t parent_pid;
	struct address_space space;
	/* Its modules for memory that no file backs, each with a reference. */
	VECTOR(struct module *) anonymous;
	/* The one of those that is executable. It has one if any such memory is in its space. */
	struct module *jit_module;
};

struct thread {
	uint32_t tid;
	/* The table has one, and so has each context. */
	size_t references;
	/* NULL once the table has forgotten the thread. */
	struct process *process;
	char comm[64];
	/* As of its last sample: the cgroup, or 0, and the labels that follow from it. */
	uint64_t cgroup;
	struct buffer labels;
	/* Its row in this epoch, or 0; and the process id that the row names. */
	uint32_t id;
	uint32_t process_id;
	/* A fork or a name has told of it, and not only a sample. */
	bool is_followed;
	bool has_exited;
	uint64_t exit_ns;
	struct region_stack regions;

	struct wait_state waiting;

	/* What sample_rows.c knows. It is as of the last row written, and so can lag the rest. */
	struct callers saved_stack;
	/* The last count of each inherited event, by the kernel's id. */
	struct map counts;
};

/* It holds references to all that it points to. */
struct sample_context {
	struct thread *thread;
	/* Ids of this epoch, so no context may outlast it. */
	uint32_t thread_id;
	uint32_t region_id;
	struct address_space space;
	struct module *jit_module;
};

struct process_table {
	struct module_table *modules;
	struct dictionary *dictionary;
	struct map processes;
	struct map threads;
	struct cgroup_table cgroups;
	/* Threads are kept a little beyond their exit, since samples of their end come after it. */
	u32_vector exited;
	uint64_t exit_count;
	/* Samples in regions that were nested too deeply to be kept. The owner may reset it. */
	uint64_t deep_region_samples;
	/* When an exited process can next be unmapped, or 0. */
	uint64_t unmap_due_ns;
	bool has_seen_command;
};

void process_table_deinit(struct process_table *table);

struct thread *process_table_find_tid(const struct process_table *table, uint32_t tid);
struct thread *process_table_find_thread(const struct process_table *table, uint32_t pid,
					 uint32_t tid);
/* Finds a thread, or makes one that has a number for its name. */
MUST_CHECK struct error *process_table_thread(struct process_table *table, uint32_t pid,
					      uint32_t tid, struct thread **ret);
/* Whether a sample is of a thread that `is_followed`, and not of a later one with the same id. */
bool process_table_follows(const struct process_table *table, const struct sample *sample);
/* Visits the threads in no order: start `position` at 0 and call until NULL. */
struct thread *process_table_next_thread(const struct process_table *table, size_t *position);
/* Takes note of the cgroup that a sample of the thread names, if it names one. */
MUST_CHECK struct error *process_table_set_cgroup(struct process_table *table,
						  struct thread *thread, uint64_t cgroup);
/* The thread's id in this epoch. */
MUST_CHECK struct error *process_table_thread_id(struct process_table *table, struct thread *thread,
						 uint32_t *ret);

/* Follows the changes that concern it. `file` is what a mapping maps, or NULL if it is no file. */
MUST_CHECK struct error *process_table_apply(struct process_table *table,
					     const struct task_change *change, struct module *file);

/* Drops the mappings of the processes that ended a while ago, so that their files can be closed. */
void process_table_unmap_ended(struct process_table *table, uint64_t now_ns);

/* The context of a sample that is taken now. Only one that becomes a row needs ids. */
MUST_CHECK struct error *process_table_capture(struct process_table *table, struct thread *thread,
					       bool needs_ids, struct sample_context *ret);
/* The copy is released on its own. */
struct sample_context sample_context_copy(const struct sample_context *context);
void process_table_release(struct process_table *table, struct sample_context *context);

/*
 * For a new epoch. A process and its mappings are defined again only when something refers to it,
 * so those that have exited or that sleep cost later files nothing. AUX data refers to none, and
 * so needs `all_living`.
 */
MUST_CHECK struct error *process_table_redefine(struct process_table *table, bool all_living);
