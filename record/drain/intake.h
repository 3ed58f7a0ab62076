/*
 * The reading end of the drain's queues. Samples with a snapshot stay where the drain put them,
 * since copying one again would cost more than all else that the pipeline's thread does with it.
 * Their queue keeps that memory until the pipeline is past them.
 */
#pragma once

#include "format/ingest/ingest.h"
#include "record/drain/lanes.h"

struct intake {
	struct queue *queue;
	struct lane_set *lanes;
	struct ingest *ingest;
	/* The lane that is being read, or their count for the drain's own queue; and how far. */
	size_t lane;
	struct cursor entries;
};

/* Waits for entries, and takes all there are. */
MUST_CHECK struct error *intake_take(struct intake *intake);
/* The next of those, or false at their end. The lanes' come before the rounds that they are of. */
bool intake_next(struct intake *intake, enum entry_kind *kind, struct span *body);
/* Pushes one of the kernel's records in that entry. */
MUST_CHECK struct error *intake_push(struct intake *intake, struct span record);

/* Advances the pipeline, and lets the queues reuse what that has finished with. */
MUST_CHECK struct error *intake_advance(struct intake *intake, uint64_t time_ns);
