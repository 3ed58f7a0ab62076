/*
 * The first stage: holds the inputs of all sources until it is safe to put them in order of time.
 * What their bytes mean is their sources' business.
 *
 * A ring gives its records in order, so they are linked into ascending runs as they come, and a
 * heap merges the runs. A record then costs the logarithm of their number, however many wait.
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
	/* The queue's own: the next of its run, or of the free ones, as an index plus 1. */
	uint32_t next;
};

/* Starts to bring in both ends of a record, since a snapshot may lie between its other fields. */
static inline void queued_record_prefetch(const struct queued_record *record)
{
	/* Room for a sample's fields, with all of its registers. */
	const size_t lines = 4;
	const uint8_t *bytes = record->bytes.data;
	prefetch(bytes);
	if (record->bytes.size <= lines * CACHE_LINE_SIZE)
		return;
	for (size_t line = 1; line < lines; line++)
		prefetch(bytes + line * CACHE_LINE_SIZE);
	prefetch(bytes + record->bytes.size - 1);
}

struct order_run {
	/* Of its first record. Ties go to the run that began first. */
	uint64_t time_ns;
	uint64_t number;
	uint32_t first;
};

struct order_block {
	uint8_t *data;
	size_t used;
	uint64_t latest_time_ns;
};

/* A zeroed queue is empty. */
struct order_queue {
	VECTOR(struct queued_record) records;
	/* Each as an index plus 1, or 0: a free record, and the newest while that is queued. */
	uint32_t free, newest;
	/* A binary heap, the earliest first. */
	VECTOR(struct order_run) runs;
	uint64_t runs_begun;
	size_t count;
	uint64_t bytes;
	/* Where the copies are. The last is being filled; spare ones wait for reuse. */
	VECTOR(struct order_block) blocks;
	VECTOR(uint8_t *) spare_blocks;
};

void order_queue_deinit(struct order_queue *queue);

MUST_CHECK struct error *order_queue_push(struct order_queue *queue, struct queued_record record,
					  bool copy);

/* Takes the earliest record, unless that is later than `time_ns`. Of equals, the first pushed. */
bool order_queue_pop(struct order_queue *queue, uint64_t time_ns, struct queued_record *ret);

/* Reuses the copies of the records up to this time. All of them must have been taken. */
void order_queue_release(struct order_queue *queue, uint64_t time_ns);
