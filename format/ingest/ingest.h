/*
 * The pipeline from sources to a trace, for a live recording and for an import alike. Sources push
 * the samples and task changes of input.h in any order, and these pass four stages:
 *
 *	order.h        merges them by time
 *	processes.h    follows tasks and their mappings, and gives each sample a snapshot of those
 *	stacks.h       unwinds
 *	sample_rows.h  turns addresses into frames, gives everything an id, and writes rows
 *
 * One thread at a time may use it. The caller may add rows of its own to the writer in between.
 */
#pragma once

#include "format/ingest/cpu_tasks.h"
#include "format/ingest/events.h"
#include "format/ingest/input.h"
#include "format/ingest/options.h"
#include "format/ingest/order.h"

struct kallsyms;
struct symtab;

struct ingest_progress {
	/* Since the pipeline was created. Samples do not include group members. */
	uint64_t samples;
	uint64_t lost_samples;
	uint64_t lost_side_band;
	uint64_t lost_switches;
	uint64_t lost_heap_records;
	uint64_t thinned_waits;
	uint64_t throttles;
	uint64_t malformed;
	uint64_t exits;
	/* The AUX data that was written, and how often a full buffer had lost some. */
	uint64_t aux_bytes;
	uint64_t aux_losses;
	uint64_t stack_ends[STACK_END_COUNT];
	/* The records that wait for their turn, and their bytes. */
	uint64_t queued_records;
	uint64_t queued_bytes;
	/* Of all the records pushed. */
	uint64_t latest_time_ns;
};

struct ingest;

/* The threads that unwind if so many are wanted, or with 0, those that the machine can spare. */
unsigned int ingest_jobs(uint64_t wanted, bool live);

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

/*
 * From now on, drops the event's samples of tasks that no fork or name has told of. It is for an
 * event that samples whole CPUs on behalf of a few tasks.
 */
void ingest_keep_followed_only(struct ingest *ingest, uint32_t event);

/* Gives the build-id for mappings of `path` that carry none, as "[kernel.kallsyms]" or a file. */
MUST_CHECK struct error *ingest_expect_build_id(struct ingest *ingest, const char *path,
						const struct identity *build_id);
/* Gives the symbols of `path`, to be used in place of any file's. Takes the table over. */
MUST_CHECK struct error *ingest_provide_symbols(struct ingest *ingest, const char *path,
						struct symtab *symbols);
/* Gives the recorded kernel's symbols to a pipeline that is not live. Takes them over. */
void ingest_provide_kallsyms(struct ingest *ingest, struct kallsyms *kallsyms);

const struct event_table *ingest_events(const struct ingest *ingest);

/*
 * Each takes a copy, in any order. An input without a time takes effect at once. A mapped file is
 * opened at once. A live pipeline needs no mappings of the kernel: it names those from kallsyms.
 */
MUST_CHECK struct error *ingest_push_sample(struct ingest *ingest, const struct sample *sample);
MUST_CHECK struct error *ingest_push_change(struct ingest *ingest,
					    const struct task_change *change);
/* For a sample that is to take its turn at another time than its own. */
MUST_CHECK struct error *ingest_push_sample_at(struct ingest *ingest, const struct sample *sample,
					       uint64_t turn_ns);

/*
 * For a source whose own records are more compact than the inputs that they stand for. When the
 * record's turn comes, its handler is called with the pipeline as `owner`, and applies those
 * inputs. Without `copy`, the bytes must stay in place until the pipeline has advanced past them.
 */
MUST_CHECK struct error *ingest_push_record(struct ingest *ingest, struct queued_record record,
					    bool copy);
/* Only for such handlers. A sample may borrow from the record's bytes, but from nothing else. */
MUST_CHECK struct error *ingest_apply_sample(struct ingest *ingest, const struct sample *sample);
MUST_CHECK struct error *ingest_apply_change(struct ingest *ingest,
					     const struct task_change *change);
MUST_CHECK struct error *ingest_apply_wait_detail(struct ingest *ingest,
						  const struct wait_detail *detail);
/* For a sample with a `block_change`. Its Python frames are those that were read at that time. */
MUST_CHECK struct error *ingest_apply_block(struct ingest *ingest, const struct sample *sample,
					    uint64_t python_time_ns);
/* For a handler whose record does not name its task. An unknown thread's pid is its tid. */
struct cpu_task ingest_task_on_cpu(const struct ingest *ingest, uint32_t cpu, uint64_t time_ns);
uint32_t ingest_pid_of(const struct ingest *ingest, uint32_t tid);

/* A record of common/runtimes/python_records.h. It is applied in turn, or by a handler at once. */
MUST_CHECK struct error *ingest_push_python(struct ingest *ingest, struct span record);
MUST_CHECK struct error *ingest_apply_python(struct ingest *ingest, struct span record);

/* Adds to a tally, in the trace and in the progress. */
MUST_CHECK struct error *ingest_tally(struct ingest *ingest, enum tally_kind kind, uint32_t event,
				      uint64_t amount);

/* Promises that every record up to this time has been pushed, and processes them. */
MUST_CHECK struct error *ingest_advance(struct ingest *ingest, uint64_t time_ns);

/* Appends the tids of the living threads whose switches are known to be recorded. */
MUST_CHECK struct error *ingest_list_recorded_threads(const struct ingest *ingest, u32_vector *ret);

/* Writes out what has been processed, with its symbols, and the waits that have lasted so far. */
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
/*
 * Fails if the machine ran short while a file was read for names or callers. The trace is then
 * sound, and says so, but poorer than it could be. Call it after ingest_finish().
 */
MUST_CHECK struct error *ingest_check(const struct ingest *ingest);

/* Writes a piece of AUX data at once, since it refers to no thread or mapping. */
MUST_CHECK struct error *ingest_add_aux(struct ingest *ingest, const struct trace_aux *piece);

struct ingest_progress ingest_progress(const struct ingest *ingest);

/* The sample records of a defined event that have been processed. */
struct sample_sum ingest_sample_sum(const struct ingest *ingest, uint32_t event);
