/*
 * Where a pipeline's rows go, in each of three ways of recording:
 *
 * - Normally straight to the file, which a cut renames and replaces with a new one.
 * - A flight recorder whose history is in the kernel's rings has nothing to store until a
 *   snapshot. The side-band waits in the pipeline meanwhile, and what has grown too old is applied
 *   with a writer that discards everything.
 * - One whose history is in memory writes short traces there, forgets the oldest, and joins the
 *   rest for a snapshot.
 *
 * The last trace has the name that the user gave; those before it have a time added.
 */
#pragma once

#include "common/base/replacement.h"
#include "format/ingest/ingest.h"
#include "record/recorder/metadata.h"
#include "record/recorder/options.h"

/* A moment in a recording, and what the pipeline had processed by then. */
struct mark {
	uint64_t time_ns;
	struct ingest_progress progress;
};

/* A trace that is complete. */
struct finished_trace {
	/* To free. */
	char *path;
	uint64_t size;
	struct mark start;
	struct mark end;
};

/* A short trace in memory. */
struct history_segment {
	struct mark start;
	struct buffer bytes;
};

/* A zeroed destination may be passed to destination_deinit(). */
struct destination {
	const struct record_options *options;
	/* -o, expanded. */
	char *path;
	/* It is a pipe or a device. */
	bool is_stream;
	struct output_file file;
	/* Of an earlier trace by the first one. Only the main thread uses it. */
	struct replacement replacement;
	/* The command has started. Until then, a flight recorder replaces no file at its end. */
	bool confirmed;
	const struct metadata *metadata;
	struct ingest *ingest;

	/* The pipeline's writer, and since when. */
	struct trace_writer *writer;
	struct mark start;
	/* What the discarding writer and the history's writers write to. The last is the newest. */
	VECTOR(struct history_segment *) segments;
	/* The names with a time that have been used and not removed, oldest first. */
	VECTOR(char *) earlier_paths;
	uint64_t last_stamp;
};

/*
 * Makes sure that the output can be written, and leaves an earlier file as it was. `path`, unless
 * NULL, takes the place of -o.
 */
MUST_CHECK struct error *destination_init(struct destination *destination,
					  const struct record_options *options, const char *path);
void destination_deinit(struct destination *destination);

/* Makes the first writer. The caller then sets `ingest`, and `start` when sampling begins. */
MUST_CHECK struct error *destination_open(struct destination *destination,
					  const struct metadata *metadata);
/*
 * Writes the start of the trace and gives it its name, which moves an earlier trace aside. Unless
 * destination_confirm() follows, destination_deinit() puts that one back.
 */
MUST_CHECK struct error *destination_secure(struct destination *destination);
void destination_confirm(struct destination *destination);

/* In the functions below, the pipeline has been advanced to `time_ns`. */

/* Starts a new segment of a history in memory, if that is due. */
MUST_CHECK struct error *destination_age(struct destination *destination, uint64_t time_ns);
/* Gives up a history in the rings before this time. */
MUST_CHECK struct error *destination_forget(struct destination *destination, uint64_t time_ns);
/* Sends what follows, which is such a history, to a file. A cut or the end must come next. */
MUST_CHECK struct error *destination_begin_snapshot(struct destination *destination,
						    uint64_t time_ns);

/* Completes a trace with what has been recorded since the last, and goes on. */
MUST_CHECK struct error *destination_cut(struct destination *destination, uint64_t time_ns,
					 struct finished_trace *ret);
/* Completes the last trace, after ingest_finish(). `closing` is added to it. */
MUST_CHECK struct error *destination_finish(struct destination *destination, uint64_t time_ns,
					    const struct metadata *closing,
					    struct finished_trace *ret);
