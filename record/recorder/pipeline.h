/*
 * The two threads between the rings and the trace. The drain only copies; the other thread does
 * all that can be slow: it feeds the ingest pipeline, flushes, and cuts traces. The thread that
 * creates them stays free for signals and the terminal, even while the output is stalled.
 */
#pragma once

#include "record/drain/drain.h"
#include "record/recorder/audit.h"
#include "record/recorder/destination.h"

struct pipeline_news {
	/* Of the recording so far, and the size of the trace that is being written. */
	struct ingest_progress progress;
	uint64_t size;
	/* The number of the last request for a snapshot that has been served. */
	uint64_t snapshots_served;
	/* The thread has ended, at pipeline_stop() or by failing. */
	bool ended;
};

struct pipeline;

/* Starts the side-band and the drain, and reads what the target had before. Nothing samples yet. */
MUST_CHECK struct error *pipeline_create(struct recording *recording,
					 struct destination *destination, struct pipeline **ret);
/* Waits for the threads. */
void pipeline_destroy(struct pipeline *pipeline);

/* Starts the second thread, after which the destination is its own. */
MUST_CHECK struct error *pipeline_start(struct pipeline *pipeline, uint64_t start_ns);

/* For pausing and snapshots. */
struct drain *pipeline_drain(const struct pipeline *pipeline);

/* Readable when there is news other than progress. */
int pipeline_news_fd(const struct pipeline *pipeline);
struct pipeline_news pipeline_news(struct pipeline *pipeline);
/* Takes the oldest trace that has been completed and not yet taken, if there is one. */
bool pipeline_take_trace(struct pipeline *pipeline, struct finished_trace *ret);

/* The next warning that should not wait for the end, or NULL. It lasts as long as the recording. */
const char *pipeline_take_warning(struct pipeline *pipeline);

/* Ends the recording as of `end_ns`, without waiting for the last trace to be written. */
void pipeline_stop(struct pipeline *pipeline, const struct ending *ending, uint64_t end_ns);

/* Once the thread has ended: why it failed, if it did, and what it added to the last trace. */
MUST_CHECK struct error *pipeline_take_error(struct pipeline *pipeline);
const struct metadata *pipeline_closing(const struct pipeline *pipeline);
