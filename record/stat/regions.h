/* Counts a plan's events in the regions that a command marks with libpmrec. */
#pragma once

#include "record/region/collector.h"
#include "record/stat/results.h"

/* A zeroed set has no channel. */
struct regions {
	struct collector collector;
	/* The events that the library opens, in its order. */
	VECTOR(struct event *) events;
};

/* Negotiates the plan for single threads. */
MUST_CHECK struct error *regions_prepare(struct plan *plan);

/* Creates the channel, for the commands that start from now on. */
MUST_CHECK struct error *regions_init(struct regions *regions, const struct plan *plan);
void regions_deinit(struct regions *regions);
#define AUTO_REGIONS AUTO(regions_deinit)

/* Adds a place for each region that has a finished call, or for each of its threads. */
MUST_CHECK struct error *regions_read(const struct regions *regions, bool per_thread,
				      struct results *results);
