/*
 * Copies what the rings hold into a locked queue. When the queue is over its budget it drops and
 * counts: first the stacks of waits, then samples and AUX data, then other records, and mappings
 * and task changes last.
 */
#pragma once

#include "format/kernel/record.h"
#include "record/drain/queue.h"
#include "record/drain/ring_set.h"
#include "record/drain/stack_odds.h"

/* Is shown what cannot wait for the pipeline, on the drain's thread. It must be quick. */
struct record_observer {
	/* For the records of switches, wake-ups, forks and execs. Times are those of the round. */
	void (*see)(void *context, const struct kernel_record *record, uint64_t now_ns);
	void (*end_round)(void *context, uint64_t now_ns);
	void *context;
};

struct copier {
	struct ring_set *rings;
	struct queue *queue;
	size_t budget;
	struct record_observer observer;
	bool thins_wait_stacks;
	struct stack_odds stack_odds;
	/* What this round took from backward rings, which the budget does not apply to. */
	size_t history_size;
	struct round round;
	uint8_t scratch[RECORD_SIZE_LIMIT];
};

/* Empties a forward ring. */
void copier_read_ring(struct copier *copier, struct channel *channel);
/* Empties the AUX buffer of a full trace as far as `head`. */
void copier_read_aux_trace(struct copier *copier, struct channel *channel, uint64_t head);
void copier_read_aux_range(struct copier *copier, const struct channel *channel,
			   struct aux_range range);

/* Pauses the backward rings, and says whether there are any. */
bool copier_pause_history(const struct copier *copier);
/* Copies and resumes them. Returns the time from which on none of them has lost a record. */
uint64_t copier_read_history(struct copier *copier);
