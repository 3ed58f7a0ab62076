/*
 * What the drain hands to the thread that does the slow work. It is two blocks of entries that
 * change places: one side appends to one while the other reads the other. So the memory is
 * reused, and the drain never waits for longer than it takes to swap two pointers. A block that the
 * reader still needs is set aside, and another takes its place.
 */
#pragma once

#include <pthread.h>

#include "common/base/buffer.h"
#include "common/base/cursor.h"
#include "common/base/vector.h"

/* Where that is allowed, the threads that fill the queue go before the programs that they watch. */
#define DRAIN_NICENESS (-10)

enum entry_kind {
	/* Whole kernel records. */
	ENTRY_RECORDS,
	/* A struct trace_aux, then its data. */
	ENTRY_AUX,
	/* The 64-bit time from which on the backward rings' records, just before, are whole. */
	ENTRY_HISTORY,
	/* The inspector's answers: a struct sleeper or a struct arguments_entry, then its data. */
	ENTRY_SLEEPER,
	ENTRY_ARGUMENTS,
	/* A struct round. */
	ENTRY_ROUND,
};

/* Ends a visit to all the rings. */
struct round {
	/* When it began, on CLOCK_MONOTONIC. */
	uint64_t time_ns;
	/* The same, or an earlier time after which samples may still wait in the hardware. */
	uint64_t complete_ns;
	/* Records that the drain dropped in this round because the queue was full. */
	uint64_t dropped_samples;
	uint64_t dropped_side_band;
	uint64_t dropped_switches;
	/* Switches may be missing between these times, if they are not 0. */
	uint64_t gap_start_ns;
	uint64_t gap_end_ns;
	/* The number of the request for a snapshot that it serves, or 0. */
	uint64_t snapshot;
	/* When sampling was paused, if that was since the round before; otherwise 0. */
	uint64_t paused_ns;
	/* The same for when it was resumed, unless it has been paused again. */
	uint64_t resumed_ns;
	bool last;
};

struct kept_block {
	struct buffer bytes;
	/* 0 once it is spare. */
	uint64_t needed_until_ns;
};

struct queue {
	pthread_mutex_t lock;
	pthread_cond_t ready;
	/* The writer appends to this between queue_lock() and queue_unlock(). */
	struct buffer filling;
	size_t entry_start;

	/* The rest is the reader's. It sets the time, to keep `reading` until queue_release(). */
	struct buffer reading;
	uint64_t needed_until_ns;
	VECTOR(struct kept_block) kept;
};

void queue_init(struct queue *queue);
void queue_deinit(struct queue *queue);

void queue_lock(struct queue *queue);
/* Wakes the reader. */
void queue_unlock(struct queue *queue);
/* For entries that can wait for the next round. */
void queue_unlock_quietly(struct queue *queue);
/* What is appended between these two is an entry. An empty one is left out. */
void queue_begin_entry(struct queue *queue);
void queue_end_entry(struct queue *queue, enum entry_kind kind);
void queue_put_entry(struct queue *queue, enum entry_kind kind, struct span body);

/* Waits for entries and takes them all. They last until the next call. */
MUST_CHECK struct error *queue_take(struct queue *queue, struct cursor *ret);
/* The same without waiting, so there may be none. */
MUST_CHECK struct error *queue_take_ready(struct queue *queue, struct cursor *ret);
/* Says that the blocks which were needed until this time are not needed any more. */
void queue_release(struct queue *queue, uint64_t time_ns);
/* The next of the entries taken, or false at their end. */
bool queue_next_entry(struct cursor *entries, enum entry_kind *kind, struct span *body);
