/*
 * A sample can carry the running totals of its event's group. Each becomes a row whose period is
 * how far that total has risen since the sample before.
 */
#pragma once

#include "format/ingest/events.h"
#include "format/ingest/input.h"

struct group_reading {
	const struct event_table *events;
	const struct sample *sample;
	/*
	 * The totals as last seen: of the sample's thread if the event is inherited, else of all.
	 */
	struct map *last_counts;
};

/* Writes `row`, which is the sample's own, and one for each other member of its group. */
MUST_CHECK struct error *group_counts_write(const struct group_reading *reading,
					    struct trace_sample *row, struct trace_writer *writer);
