/* The sampler's end of the channel to the recorder; see record/heap/channel.h. */
#pragma once

#include "record/heap/channel.h"
#include "record/heap/sampler/system.h"

/* The channel that the environment names, or NULL if there is none that this process can use. */
struct heap_channel *sender_attach(void);
/* Call it in the child of each fork. */
void sender_note_fork(void);

/* A lane that a thread has borrowed. */
struct sender {
	struct heap_channel *channel;
	unsigned int lane;
	/* How many lanes before it were full, which tells how far the recorder is behind. */
	unsigned int full_lanes;
	/* For each record. Its time is when the lane was borrowed. */
	struct heap_record_header header;
};

/*
 * Borrows a lane with `room` bytes, and waits for one if need be. False if the recorder has ended,
 * would not know this process by its id, or does not read. The last is counted, unless `lost` is
 * NULL.
 */
bool sender_begin(struct sender *sender, struct heap_channel *channel, size_t room,
		  _Atomic uint64_t *lost);
void sender_end(const struct sender *sender);

/* Where the next record goes, if the lane has `room` bytes left in one piece; or else NULL. */
void *sender_place(const struct sender *sender, size_t room);
/* Gives the record in that place its header, and hands it to the recorder. */
void sender_publish(const struct sender *sender, enum heap_record_kind kind, size_t size);
