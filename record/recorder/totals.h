/*
 * What each event has counted and for how long, summed over its descriptors. Every trace of a
 * recording gets its own part, so that each can tell whether events had to share the counters.
 */
#pragma once

#include "record/recorder/recording.h"

/* By the event's index, since the recording began. A zeroed vector has not been read yet. */
typedef VECTOR(struct event_reading) event_totals;

/* Reads the events again, and tallies what they have gained since the last call. */
MUST_CHECK struct error *totals_update(event_totals *totals, const struct recording *recording,
				       struct ingest *ingest);
