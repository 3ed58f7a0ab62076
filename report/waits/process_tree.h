/* The processes of a trace: the tasks of a timeline, grouped, with their parents and arguments. */
#pragma once

#include "report/waits/task_timeline.h"

struct process_node {
	uint32_t host;
	uint32_t pid;
	/* 0 if it is not known. */
	uint32_t parent_pid;
	/* The arguments, joined by spaces; or else the name in brackets. */
	const char *command;
	bool has_arguments;
	/* Of the thread whose name it has: the main thread, if the trace knows that. */
	uint32_t task;
	uint64_t start_ns;
	uint64_t end_ns;
	/* These follow the filters: the time of the chosen threads, and whether there are any. */
	uint64_t cpu_ns;
	bool is_chosen;
	/* Indices, where 0 is the root above all processes. Siblings are in order of time. */
	uint32_t parent;
	uint32_t first_child;
	uint32_t next_sibling;
};

struct process_tree {
	VECTOR(struct process_node) nodes;
	/* Without context switches, CPU time comes from the samples of a clock, or is not known. */
	bool has_cpu_time;
	bool cpu_time_is_user_only;
	struct arena storage;
};

/* `chosen` is by task. */
MUST_CHECK struct error *process_tree_init(struct process_tree *tree,
					   const struct task_timeline *timeline,
					   const bool_vector *chosen);
void process_tree_deinit(struct process_tree *tree);

/* The node after `node` in depth-first order, or 0. */
uint32_t process_tree_next(const struct process_tree *tree, uint32_t node);
