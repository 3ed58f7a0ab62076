/*
 * Samples for tasks that are shorter than a period. An event that follows tasks starts each new one
 * with a whole period to go, so the thousands of processes of a build or a script are hardly ever
 * sampled. An event on a whole CPU counts on from one task to the next, but it interrupts other
 * programs too, and needs privileges. So such events wait disabled beside the target's own, and
 * take over only when many tasks have ended. The pipeline then drops the samples of other programs.
 */
#pragma once

#include "format/ingest/ingest.h"
#include "record/drain/drain.h"
#include "record/recorder/event_plan.h"

/* Whether it is a timer or cycles, and takes samples: these stand for CPU time. */
bool event_samples_time(const struct event *event);

/* What decides whether a recording can use such events. */
struct whole_cpus_case {
	const struct record_options *options;
	const struct target *target;
	const struct event_plan *plan;
};

/* Adds the events that stand by, if the recording can use them and the kernel allows them. */
MUST_CHECK struct error *whole_cpus_open(struct whole_cpus_case recording,
					 struct event_set *sampling);

/* Whether the recording has no such events only because the user may not open them. */
bool whole_cpus_need_privilege(struct whole_cpus_case recording);

/* What the rings have brought so far. It starts zeroed. */
struct turnover {
	uint64_t samples;
	uint64_t exits;
};

/* Looks at records as they come from a ring, and has the events take over when that is due. */
void whole_cpus_watch(struct turnover *turnover, struct span records, struct event_set *set,
		      struct drain *drain, struct ingest *ingest);
