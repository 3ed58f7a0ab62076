/*
 * Writes a trace. Rows collect in memory, a table at a time, and leave as compressed chunks when
 * a table is full or on a flush, always after the rows that they refer to. Nothing is ever
 * rewritten, so a pipe serves as well as a file.
 *
 * One thread at a time may use a writer. After a failed write, every later call fails too.
 */
#pragma once

#include "common/base/buffer.h"
#include "format/trace/rows.h"

struct trace_writer;

/* Writes the file's header to `fd`, which stays the caller's. `name` is for errors. */
MUST_CHECK struct error *trace_writer_create(int fd, const char *name, struct trace_writer **ret);
/* The same, but appends the trace to `out`, which must outlive the writer. */
MUST_CHECK struct error *trace_writer_create_in_memory(struct buffer *out,
						       struct trace_writer **ret);
/* Drops what was not flushed. */
void trace_writer_destroy(struct trace_writer *writer);
DEFINE_AUTO_DESTROY(trace_writer)

/*
 * Lets another thread compress and write the tables that fill up, which gives the same bytes. Its
 * failure is reported by a later call. The output is complete, and may be touched, after a flush.
 */
MUST_CHECK struct error *trace_writer_use_thread(struct trace_writer *writer);

/*
 * Adds a row: `row` is the struct of rows.h that belongs to `table`, and is copied. NULL text
 * counts as empty. `ret`, unless NULL, receives the row's id.
 */
MUST_CHECK struct error *trace_writer_add(struct trace_writer *writer, enum trace_table table,
					  const void *row, uint32_t *ret);

MUST_CHECK PRINTF_LIKE(3) struct error *trace_writer_property(struct trace_writer *writer,
							      const char *key, const char *format,
							      ...);
MUST_CHECK PRINTF_LIKE(3) struct error *trace_writer_notice(struct trace_writer *writer,
							    enum notice_kind kind,
							    const char *format, ...);
/*
 * Makes readers that do not know a feature refuse the trace. Call it before adding rows with a new
 * flag or kind that they would misread. A column with a `.feature` in schema.c needs no call.
 */
MUST_CHECK struct error *trace_writer_require(struct trace_writer *writer,
					      enum trace_feature_id feature);
/* Does nothing for an amount of 0. */
MUST_CHECK struct error *trace_writer_tally(struct trace_writer *writer, enum tally_kind kind,
					    uint32_t event, uint64_t amount);
/* Adds a piece of any size, as several rows if need be. */
MUST_CHECK struct error *trace_writer_aux(struct trace_writer *writer,
					  const struct trace_aux *piece);

MUST_CHECK struct error *trace_writer_flush(struct trace_writer *writer);

/* Flushes, and starts the ids afresh in every table but the events. */
MUST_CHECK struct error *trace_writer_new_epoch(struct trace_writer *writer);

/*
 * Appends the chunks of another trace of the same recording as new epochs, leaving out its end
 * and the tables whose BIT() is in `skipped_tables`. Damage stays noticeable in the copy. Events
 * that this trace already has are not defined twice. `was_complete` may be NULL.
 */
MUST_CHECK struct error *trace_writer_copy(struct trace_writer *writer, struct span trace,
					   uint64_t skipped_tables, bool *was_complete);

/* Flushes, and marks the trace as complete. */
MUST_CHECK struct error *trace_writer_finish(struct trace_writer *writer);

/* Bytes written so far. */
uint64_t trace_writer_size(const struct trace_writer *writer);
