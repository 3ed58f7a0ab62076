/*
 * What a recording learns from /proc while it runs: the arguments of new processes, where threads
 * sleep, and the states of threads whose switches have not told. It sets the inspector and its
 * lookout to work, and hands their answers to the pipeline, on the pipeline's thread.
 */
#pragma once

#include "format/ingest/ingest.h"
#include "record/drain/drain.h"
#include "record/inspector/lookout.h"
#include "record/recorder/recording.h"

/* Set the first three members, and leave the rest zeroed. */
struct watch {
	const struct recording *recording;
	const struct trace_clock *clock;
	struct ingest *ingest;

	/* Its inspector is NULL if there is nothing to watch for. */
	struct lookout lookout;
	/* Switches have gone unrecorded, so the threads must be looked up again. */
	bool needs_census;
	uint64_t census_ns;
	struct buffer scratch;
};

/* Fills in what the pipeline must know about waits and arguments. It borrows from `recording`. */
void watch_set_ingest_options(const struct recording *recording, struct ingest_options *options);

/* Fills in what the drain must do for it. The drain must be destroyed before the watch. */
MUST_CHECK struct error *watch_init(struct watch *watch, struct queue *queue,
				    struct drain_options *drain);
void watch_deinit(struct watch *watch);

/* Looks up the threads that were there before the events started, at this time of the trace. */
MUST_CHECK struct error *watch_start(struct watch *watch, uint64_t time_ns);

/* For an ENTRY_SLEEPER or ENTRY_ARGUMENTS. */
MUST_CHECK struct error *watch_take_answer(struct watch *watch, enum entry_kind kind,
					   struct span body);
/* Follows the pauses and the losses of switches that a round tells of. */
MUST_CHECK struct error *watch_end_round(struct watch *watch, const struct round *round);

/* Adds what the user should know at the end. */
MUST_CHECK struct error *watch_audit(struct watch *watch, struct metadata *closing);
