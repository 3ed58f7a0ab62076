/*
 * One thread cannot copy the stack snapshots of a large machine, which are gigabytes a second. So
 * the rings of samples are dealt out to lanes, each with a copier and a queue of its own, and in a
 * busy round the lanes are copied side by side. All other rings stay with the drain itself.
 *
 * A round's lanes are complete before the round enters the drain's own queue. So a reader that
 * takes from that queue first, and then from the lanes, has every record of the rounds it took.
 */
#pragma once

#include "common/base/pool.h"
#include "record/drain/copier.h"

struct lane {
	struct queue queue;
	struct copier copier;
	VECTOR(struct channel *) channels;
};

/* A zeroed set has no lanes. */
struct lane_set {
	VECTOR(struct lane) lanes;
	struct pool *pool;
	/* The tasks that the pool has run: one for each lane in each busy round. */
	size_t task_count;
};

/* The lanes share `budget`. With a count below 2 there are none. */
MUST_CHECK struct error *lane_set_init(struct lane_set *set, struct ring_set *rings,
				       unsigned int count, size_t budget);
void lane_set_deinit(struct lane_set *set);

bool lane_set_has(const struct lane_set *set, const struct channel *channel);

/* Empties the lanes' rings, and adds to `round` what had to be dropped. */
void lane_set_copy(struct lane_set *set, struct round *round);
