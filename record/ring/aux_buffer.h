/*
 * The AUX buffer behind a ring, which a PMU fills with data in a format of its own. Its contents
 * are a stream, in which every byte has an offset. A full trace is read like a forward ring. A
 * snapshot buffer overwrites itself, and is read while its event is disabled.
 */
#pragma once

#include "common/base/vector.h"
#include "record/ring/ring.h"

#define AUX_GUARD_SIZE 256

/* A zeroed buffer is not mapped. */
struct aux_buffer {
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	size_t size;
	bool overwrites;
	/* The offset of the first byte that has not been read. */
	uint64_t position;
	/* Where reading stood before the last release. */
	uint64_t previous_tail;
	/* Data is missing at `position`, and at each of these later offsets. */
	bool after_gap;
	u64_vector gaps;
	/* The bytes before `position` as they were at the last snapshot. */
	uint8_t guard[AUX_GUARD_SIZE];
};

/* Bytes of the stream that are in the buffer and have no gap among them. */
struct aux_range {
	uint64_t offset;
	size_t size;
	bool after_gap;
};

/* The ring must be a forward one, and outlive the buffer. The error has mmap's errno. */
MUST_CHECK struct error *aux_buffer_init(struct aux_buffer *aux, const struct ring *ring,
					 size_t size, bool overwrites);
void aux_buffer_deinit(struct aux_buffer *aux);

static inline uint64_t aux_buffer_head(const struct aux_buffer *aux)
{
	return __atomic_load_n(&aux->control->aux_head, __ATOMIC_ACQUIRE);
}

/* Whether the PMU has used all the room that it knew of. */
bool aux_buffer_filled_up(const struct aux_buffer *aux, uint64_t head);
/* Notes that the PMU had to stop at this offset. Offsets must not fall from call to call. */
MUST_CHECK bool aux_buffer_note_gap(struct aux_buffer *aux, uint64_t offset);
/* Takes the next range of a full trace, which is empty at `head`. */
struct aux_range aux_buffer_next(struct aux_buffer *aux, uint64_t head);
/* Lets the PMU reuse what has been taken. */
void aux_buffer_release(struct aux_buffer *aux);

/* Takes what a snapshot buffer has gained since the last call: the newest `limit` bytes at most. */
struct aux_range aux_buffer_snapshot(struct aux_buffer *aux, size_t limit);
