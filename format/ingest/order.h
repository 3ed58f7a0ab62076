/*
 * The first stage: holds the inputs of all sources until it is safe to put them in order of time.
 * What their bytes mean is their sources' business.
 */
#pragma once

#include "common/base/error.h"
#include "common/base/vector.h"

struct queued_record;

/* Turns a record whose turn has come into what it stands for. `owner` is the queue's. */
typedef struct error *record_handler(void *owner, const struct queued_record *record);

struct queued_record {
	uint64_t time_ns;
	struct span bytes;
	record_handler *handler;
	/* Whatever else the handler needs. */
	union {
		uint32_t event;
		void *context;
	};
};

typedef VECTOR(struct queued_record) record_vector;

struct order_block {
	uint8_t *data;
	size_t used;
	uint64_t latest_time_ns;
};

/* A zeroed queue is empty. */
struct order_queue {
	record_vector records;
	bool unsorted;
	/* Room for sorting. It can hold as many as `records`. */
	record_vector merged;
	uint64_t bytes;
	/* Where the copies are. The last is being filled; spare ones wait for reuse. */
	VECTOR(struct order_block) blocks;
	VECTOR(uint8_t *) spare_blocks;
};

void order_queue_deinit(struct order_queue *queue);

MUST_CHECK struct error *order_queue_push(struct order_queue *queue, struct queued_record record,
					  bool copy);

/*
 * Sorts the records, with those of one time in the order in which they came. Returns how many of
 * the first are not later than `time_ns`.
 */
size_t order_queue_sort(struct order_queue *queue, uint64_t time_ns);

/* Removes the records that order_queue_sort() has just counted for the same time. */
void order_queue_drop(struct order_queue *queue, uint64_t time_ns);
