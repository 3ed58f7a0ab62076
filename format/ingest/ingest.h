/*
 * The pipeline from kernel records to a trace, for a live recording and for an import alike:
 * order by time, follow processes and their mappings, unwind, turn addresses into frames, give
 * everything an id, and embed the symbols that were hit.
 *
 * It also counts what LOST, LOST_SAMPLES and THROTTLE records say, adds a row for each member of
 * a sample that carries a group's counts, follows RECORD_REGION_* marks, and makes the samples of
 * an EVENT_OFF_CPU event: each lasts from a thread's blocking SWITCH record to its next one, with
 * the stack of that event's sample at the switch if there was one.
 *
 * One thread at a time may use it. The caller may add rows of its own to the writer in between.
 */
#pragma once

#include "common/base/arch.h"
#include "format/kernel/record.h"
#include "format/trace/writer.h"

struct kallsyms;
struct locator;
struct symtab;

struct ingest_options {
	enum arch arch;
	/* The processes are running here and now, so /proc, the vdso and kallsyms are theirs. */
	bool live;
	/* Stores registers and stack snapshots too. */
	bool keep_stacks;
	/* Stores user registers even where they served for unwinding. */
	bool keep_registers;
	/* Finds binaries and debug files. It must outlive the pipeline. */
	struct locator *locator;
	/* How many definitions start a new epoch; 0 for the default. */
	size_t epoch_limit;
};

struct ingest_progress {
	/* Since the pipeline was created. Samples do not include group members. */
	uint64_t samples;
	uint64_t lost_samples;
	uint64_t lost_side_band;
	uint64_t throttles;
	uint64_t malformed;
	uint64_t exits;
	uint64_t stack_ends[STACK_END_COUNT];
	/* Bytes of records that wait for their turn. */
	uint64_t queued_bytes;
	/* Of all the records pushed. */
	uint64_t latest_time_ns;
};

struct ingest;

/* The writer stays the caller's. */
MUST_CHECK struct error *ingest_create(const struct ingest_options *options,
				       struct trace_writer *writer, struct ingest **ret);
void ingest_destroy(struct ingest *ingest);
DEFINE_AUTO_DESTROY(ingest)

/* Copies an event and writes it to the trace. Ids count up from 1. */
MUST_CHECK struct error *ingest_add_event(struct ingest *ingest, const struct trace_event *event,
					  uint32_t *ret);
/* Says which event the records with this PERF_SAMPLE_ID belong to. Id 0 means the first event. */
MUST_CHECK struct error *ingest_add_kernel_id(struct ingest *ingest, uint64_t kernel_id,
					      uint32_t event);

/* Gives the build-id for mappings of `path` that carry none, as "[kernel.kallsyms]" or a file. */
MUST_CHECK struct error *ingest_expect_build_id(struct ingest *ingest, const char *path,
						const struct identity *build_id);
/* Gives the symbols of `path`, to be used in place of any file's. Takes the table over. */
MUST_CHECK struct error *ingest_provide_symbols(struct ingest *ingest, const char *path,
						struct symtab *symbols);
/* Gives the recorded kernel's symbols to a pipeline that is not live. Takes them over. */
void ingest_provide_kallsyms(struct ingest *ingest, struct kallsyms *kallsyms);

/*
 * Takes a copy of one whole record, in any order. A mapped file is opened at once. A record
 * without a time takes effect at once; a malformed one is counted.
 */
MUST_CHECK struct error *ingest_push(struct ingest *ingest, struct span record);
/* The same without the copy, for bytes that stay in place until ingest_finish(). */
MUST_CHECK struct error *ingest_push_in_place(struct ingest *ingest, struct span record);

/*
 * The same for a record that the caller made up, such as the COMM, FORK and MMAP2 of a process
 * read from /proc, or a region mark; not a sample. Kernel code is mapped under KERNEL_PID. A live
 * pipeline needs no such mappings: it names kernel addresses from kallsyms.
 */
MUST_CHECK struct error *ingest_push_made(struct ingest *ingest,
					  const struct kernel_record *record);

/* Adds to a tally, in the trace and in the progress. */
MUST_CHECK struct error *ingest_tally(struct ingest *ingest, enum tally_kind kind, uint32_t event,
				      uint64_t amount);

/* Promises that every record up to this time has been pushed, and processes them. */
MUST_CHECK struct error *ingest_advance(struct ingest *ingest, uint64_t time_ns);

/* Switches go unrecorded from the time processed so far: the waits of blocked threads end here. */
MUST_CHECK struct error *ingest_end_waits(struct ingest *ingest);

/* Writes out what has been processed, with its symbols. */
MUST_CHECK struct error *ingest_flush(struct ingest *ingest);

/*
 * Flushes to the present writer, then goes on in a new one, where the events and the live
 * processes are defined again, so that it stands on its own. The caller finishes the old one.
 */
MUST_CHECK struct error *ingest_switch_writer(struct ingest *ingest, struct trace_writer *writer);

/*
 * Processes everything and flushes. Threads that are still blocked count until `end_time_ns`,
 * or with 0 until the last record. The caller then finishes the writer.
 */
MUST_CHECK struct error *ingest_finish(struct ingest *ingest, uint64_t end_time_ns);

struct ingest_progress ingest_progress(const struct ingest *ingest);

struct sample_sum {
	uint64_t count;
	uint64_t period;
};

/* The sample records of a defined event that have been processed. */
struct sample_sum ingest_sample_sum(const struct ingest *ingest, uint32_t event);
