/* What a pipeline is told when it is created. Every stage may read it. */
#pragma once

#include "common/base/arch.h"

struct binary;
struct locator;
struct python_binary;
struct task_change;

/* Is told at once when a live process has mapped the code of a Python interpreter. */
struct python_observer {
	struct error *(*on_mapping)(void *context, const struct task_change *change,
				    const struct binary *binary,
				    const struct python_binary *python);
	void *context;
};

/* How an EVENT_OFF_CPU event and the switches were recorded. */
struct wait_options {
	/* The event's samples are whole waits already, and CHANGE_STATE gives the states. */
	bool are_measured;
	/* Short waits that come without odds were left out at random, however seldom they are. */
	bool are_thinned;
	/* Switches are recorded for every task whose fork or exec is; and that is every task there
	 * is. */
	bool cover_every_task;
	bool cover_machine;
	/* Leaves out the kernel's records of switches, which the states replace. */
	bool drop_switch_records;
};

struct ingest_options {
	enum arch arch;
	/* The processes are running here and now, so /proc, the vdso and kallsyms are theirs. */
	bool live;
	/*
	 * How far the inputs' times are ahead of CLOCK_MONOTONIC, which JITs write in their files.
	 */
	uint64_t clock_offset_ns;
	/* Stores registers and stack snapshots too. */
	bool keep_stacks;
	/* Stores user registers even where they served for unwinding. */
	bool keep_registers;
	struct wait_options waits;
	/* Zeroed, no stack gets Python frames. */
	struct python_observer python;
	/* The command's process and its arguments, in case it ends before they can be read. */
	uint32_t command_pid;
	struct span command_arguments;
	/* Asks no JVM for the names of its code. */
	bool leaves_jvms_alone;
	/* Each file gets the running kernel's code and symbols. */
	bool copies_kernel;
	/* Finds binaries and debug files. It must outlive the pipeline. */
	struct locator *locator;
	/* The most threads that unwind, the caller's among them; see ingest_jobs(). */
	uint64_t jobs;
	/* If set, it is told of each binary that a stack has touched, once. */
	void (*on_sampled)(void *context, const struct binary *binary);
	void *on_sampled_context;
	/*
	 * If set, it is told of each change just before that applies, with a mapped file's binary.
	 */
	struct error *(*on_change)(void *context, const struct task_change *change,
				   const struct binary *binary);
	void *on_change_context;
	/* There will be further files, which must know the heap's live blocks. */
	bool carries_blocks_over;
	/* How many definitions start a new epoch; 0 for the default. */
	size_t epoch_limit;
};
