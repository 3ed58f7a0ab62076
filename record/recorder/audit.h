/*
 * What can be said only when a recording is over: the losses that no record has reported, and
 * whether the samples account for the time that the target ran.
 */
#pragma once

#include "record/recorder/coverage.h"

struct ending {
	/* The command had ended by then, with this status and having used this much. */
	bool command_ended;
	int status;
	struct rusage usage;
	/* Sampling was off for some of the time. */
	bool was_paused;
};

/* Call it after the drain's last round. Tallies go to the pipeline, and the rest to `closing`. */
MUST_CHECK struct error *audit_recording(const struct recording *recording,
					 const struct ending *ending, const event_totals *totals,
					 struct coverage *coverage, struct ingest *ingest,
					 struct metadata *closing);
