/*
 * Makes samples of a thread's wait: one for the whole of it, several pieces if it lasts, or perhaps
 * none if it is short and waits are being thinned.
 */
#pragma once

#include "format/ingest/stacks.h"

struct wait_samples {
	struct stack_batch *stacks;
	/* 0 if waits are not recorded. */
	uint32_t event;
	/* A short wait that has no odds was left out: always, or else until this time. */
	bool are_always_thinned;
	uint64_t thinned_until_ns;
};

/* A stack that was kept at odds above 1 shows that others are being left out. */
void wait_samples_note_odds(struct wait_samples *samples, uint32_t odds, uint64_t time_ns);

/* Both do nothing for a thread that is in no wait. This one leaves the wait going on. */
MUST_CHECK struct error *wait_samples_add_piece(struct wait_samples *samples, struct thread *thread,
						uint64_t time_ns);
/* The wait ends at its wake-up, or without one at `time_ns`. */
MUST_CHECK struct error *wait_samples_finish(struct wait_samples *samples, struct thread *thread,
					     uint64_t time_ns);
