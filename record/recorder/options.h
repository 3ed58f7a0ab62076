/* The command line of `pmrec record`, parsed and checked for combinations that make no sense. */
#pragma once

#include "common/binary/elf/locator.h"
#include "record/python/mode.h"
#include "record/target/target.h"

enum call_graph {
	CALL_GRAPH_NONE,
	CALL_GRAPH_DWARF,
	CALL_GRAPH_FP,
	CALL_GRAPH_LBR,
};

struct stack_options {
	enum call_graph method;
	/* The snapshot's bytes for DWARF, or the most frames for frame pointers. 0 by default. */
	uint64_t size;
};

/* Bytes, or 0 for the default. */
struct buffer_options {
	size_t ring;
	size_t aux;
};

struct rotation_options {
	bool enabled;
	/* Either may be 0. SIGUSR2 always starts a new trace. */
	uint64_t size;
	uint64_t interval_ns;
};

struct push_options {
	/* NULL without --push. */
	const char *url;
	/* How much may wait for the store, in bytes, and in traces or else 0. */
	uint64_t spool_size;
	uint64_t spool_files;
};

/* A delay that only a signal or the control FIFO ends. */
#define DELAY_UNTIL_TOLD UINT64_MAX

struct record_options {
	string_vector events;
	/* Lists of metric groups, whose counts each sample brings. */
	string_vector metrics;
	uint64_t frequency;
	uint64_t period;
	bool strict;
	/* Unless events are named, sample the machine's memory accesses. */
	bool memory;
	bool all_user;
	bool all_kernel;
	struct target_options target;
	bool own_tasks_only;

	struct stack_options stacks;
	bool user_stacks;
	bool keep_stacks;
	enum python_mode python;
	bool off_cpu;
	/* The mean number of bytes between two samples of the heap, or 0 for none. */
	uint64_t heap_interval;
	bool switch_events;
	bool all_cgroups;
	/* To keep the arguments of processes whatever the target, or not even a command's. */
	bool arguments;
	bool no_arguments;
	/* PERF_SAMPLE_* bits that options ask for directly. */
	uint64_t sample_type;
	uint64_t branch_sample_type;
	uint64_t user_registers;
	uint64_t interrupt_registers;

	uint64_t duration_ns;
	uint64_t delay_ns;
	const char *control;

	const char *output;
	struct buffer_options buffers;
	uint64_t flush_interval_ns;
	bool overwrite;
	uint64_t history_ns;
	struct rotation_options rotation;
	uint64_t max_files;
	/* The most bytes of an AUX buffer in a snapshot, and in a sample. 0 when not asked for. */
	uint64_t aux_snapshot_size;
	uint64_t aux_sample_size;
	/* The function or event that takes a snapshot, or NULL. */
	const char *trigger;
	/* Copies the kernel's code into the trace. */
	bool copies_kernel;
	bool no_build_cache;
	bool no_jvm_attach;
	/* The most threads that unwind; 0 for the default. */
	uint64_t jobs;
	bool pack;
	string_vector labels;
	struct push_options push;
	bool quiet;
	struct locator_options locator;

	/* pmrec's command line, quoted. With `no_arguments` it ends at the command's name. */
	char *command_line;
	/* What to run; it ends with NULL and may be empty. */
	char **command;
	/* The help was printed, and there is nothing to do. */
	bool helped;
};

/* `options` starts zeroed, and needs record_options_deinit() even after a failure. */
MUST_CHECK struct error *record_options_parse(struct record_options *options, int argc,
					      char **argv);
void record_options_deinit(struct record_options *options);

/* Whether it records a series of traces, and pushes each. */
static inline bool records_as_agent(const struct record_options *options)
{
	return options->push.url && (options->rotation.enabled || options->overwrite);
}

/* Whether the kernel's rings hold the flight recorder's history, as opposed to pmrec's memory. */
static inline bool history_is_in_rings(const struct record_options *options)
{
	return options->overwrite && !options->history_ns;
}
