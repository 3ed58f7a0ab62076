/*
 * The thread that empties the rings, in rounds that visit them all. It does nothing but copy into
 * a queue, so that it is never late, however slow symbols, compression or the disk are.
 */
#pragma once

#include "record/drain/lanes.h"

struct drain_options {
	/* The bytes of samples that may wait. Other records may take half as much again. */
	size_t budget;
	/* The most threads that copy; see lanes.h. */
	unsigned int threads;
	/* The longest time between two rounds. */
	int interval_ms;
	/*
	 * If not 0, the rings are visited this often for the observer's sake, also within a round.
	 */
	int visit_ms;
	/* The most bytes to take from an AUX buffer for a snapshot; 0 takes none. */
	size_t aux_snapshot_size;
	/* The events that pausing applies to, and whether they begin so. */
	const struct event_set *sampling;
	bool paused;
	/* The hardware holds back samples of those events: see batches.h. */
	bool has_batches;
	/* The AUX data is samples, which must not wait in their buffer for its watermark. */
	bool aux_holds_samples;
	/* The kernel takes a stack at every switch: see stack_odds.h. */
	bool thins_wait_stacks;
	/* May be zeroed. */
	struct record_observer observer;
};

struct drain;

/* Starts the thread. The rings are its own until drain_stop(). */
MUST_CHECK struct error *drain_create(const struct drain_options *options, struct ring_set *rings,
				      struct queue *queue, struct drain **ret);
void drain_destroy(struct drain *drain);

/* Their queues hold further records, and last until drain_destroy(). */
struct lane_set *drain_lanes(struct drain *drain);

/* Disables or enables sampling. The drain must know, since it enables AUX events on its own. */
void drain_pause(struct drain *drain, bool paused);

/* Has the standbys among the sampling events take over. `sampling` is that of the options. */
void drain_hand_over(struct drain *drain, struct event_set *sampling);

/* Asks for a round that copies the buffers which overwrite themselves. Returns its number. */
uint64_t drain_request_snapshot(struct drain *drain);

/* Disables sampling, and returns after the last round, which takes a snapshot too. */
void drain_stop(struct drain *drain);
