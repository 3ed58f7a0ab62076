/*
 * The memory that pmrec shares with every copy of libpmrec in the programs that it starts. It is
 * a System V segment, named in the environment, because that takes no descriptor which a program
 * could close, cannot be shrunk under its reader, and keeps what a program wrote before it died.
 *
 * After the header come the ring of marks, which record uses, and the slots. A thread takes one
 * slot for each region it names, and is that slot's only writer.
 *
 * Programs link old copies of the library: a change to this layout needs a new version, and the
 * greeting never changes. Neither side trusts what it reads here.
 */
#pragma once

#include <stdatomic.h>
#include <sys/stat.h>

#include "record/region/reading.h"

/* Holds "SEGMENT:COOKIE", both in decimal. */
#define CHANNEL_VARIABLE "PMREC_CHANNEL"
#define CHANNEL_VERSION 1
#define CHANNEL_SIZE (64 * MIB)
#define CHANNEL_NAME_SIZE 256
#define CHANNEL_RING_CELLS BIT(20)

struct channel_greeting {
	/* Tells this segment from a later one that was given the same number. */
	uint64_t cookie;
	uint32_t version;
	/* A library that cannot speak `version` leaves its own here. */
	_Atomic uint32_t refused_by_version;
};

enum channel_mode {
	CHANNEL_COUNTS = 1,
	CHANNEL_MARKS,
};

struct channel_slot {
	/* Set last, once the thread and the name are in place. */
	_Atomic uint32_t ready;
	uint32_t pid;
	uint32_t tid;
	uint32_t name_was_cut;
	char comm[16];
	char name[CHANNEL_NAME_SIZE];
	/* Begins that have had no end yet, and ends that had no begin. */
	uint64_t depth;
	uint64_t stray_ends;
	/* Finished calls. Recursive ones are counted, but only the outermost is measured. */
	uint64_t calls;
	uint64_t time_ns;
	/*
	 * Outermost calls whose counters could be read and could not, and the last reason why not.
	 */
	uint64_t counted_calls;
	uint64_t uncounted_calls;
	uint64_t errnum;
	/* One for each event. */
	struct reading totals[];
};

struct region_channel {
	struct channel_greeting greeting;
	uint32_t mode;
	/* From channel_namespaces(). */
	uint64_t namespaces;
	/* Counts on when the slots have run out. */
	_Atomic uint64_t slots_taken;
	/* Calls that were dropped for lack of a slot, of memory or of room in the ring. */
	_Atomic uint64_t lost_calls;
	/* Threads whose marks would be misplaced, since their ids or clocks are not pmrec's. */
	_Atomic uint64_t foreign_threads;
	/* What to count, in the core of the event grammar. */
	char events[32 * KIB];

	_Alignas(64) _Atomic uint64_t ring_head;
	_Alignas(64) _Atomic uint64_t ring_tail;
	_Alignas(64) _Atomic uint64_t ring[CHANNEL_RING_CELLS];
	_Alignas(64) uint8_t slots[];
};

_Static_assert(sizeof(struct channel_greeting) == 16, "the greeting never changes");
_Static_assert(CHANNEL_VERSION == 1 && sizeof(struct channel_slot) == 344 &&
		       sizeof(struct reading) == 24 &&
		       offsetof(struct region_channel, events) == 56 &&
		       offsetof(struct region_channel, slots) == 8 * MIB + 32 * KIB + 192,
	       "another layout needs another version");

/* Whole cache lines, so that threads do not share one. */
static inline size_t channel_slot_size(size_t event_count)
{
	return align_up(sizeof(struct channel_slot) + event_count * sizeof(struct reading), 64);
}

static inline size_t channel_slot_limit(size_t event_count)
{
	return (CHANNEL_SIZE - sizeof(struct region_channel)) / channel_slot_size(event_count);
}

static inline struct channel_slot *channel_slot_at(struct region_channel *channel,
						   size_t event_count, size_t index)
{
	return (struct channel_slot *)(channel->slots + index * channel_slot_size(event_count));
}

/* Identifies the caller's pid and time namespaces. 0 if /proc does not say. */
static inline uint64_t channel_namespaces(void)
{
	struct stat pid, time;
	if (stat("/proc/self/ns/pid", &pid) < 0)
		return 0;
	return (uint64_t)pid.st_ino << 32 | (stat("/proc/self/ns/time", &time) ? 0 : time.st_ino);
}

/*
 * A mark is one word: the low bits of its time, its slot's index plus one, and whether it is an
 * end. So it is published by one atomic step, and a writer that is stopped or killed holds up
 * nobody. A free cell has no slot, and in place of a time the lap in which it is next filled.
 */
#define MARK_TIME_SHIFT 20
#define MARK_TIME_MASK (UINT64_MAX >> MARK_TIME_SHIFT)
#define MARK_SLOT_MASK (BIT(MARK_TIME_SHIFT) - 2)
#define MARK_END BIT(0)

_Static_assert(CHANNEL_SIZE / sizeof(struct channel_slot) < MARK_SLOT_MASK / 2,
	       "a mark can name any slot");

static inline uint64_t mark_of(uint64_t time_ns, size_t slot_index, bool is_end)
{
	return time_ns << MARK_TIME_SHIFT | (slot_index + 1) << 1 | is_end;
}

static inline uint64_t mark_free_cell(uint64_t position)
{
	return position / CHANNEL_RING_CELLS << MARK_TIME_SHIFT;
}

/*
 * Never waits: false if the ring is full. Its last part is kept for ends, because a lost end
 * would stretch a region over code that is not in it.
 */
static inline bool channel_put_mark(struct region_channel *channel, uint64_t mark)
{
	const int64_t room = mark & MARK_END ? CHANNEL_RING_CELLS : CHANNEL_RING_CELLS / 4 * 3;
	/* A try fails only when another writer's succeeds. The bound is for damaged memory. */
	for (int tries = 0; tries < 100000; tries++) {
		uint64_t head = channel->ring_head;
		if ((int64_t)(head - channel->ring_tail) >= room)
			return false;
		uint64_t free_cell = mark_free_cell(head);
		bool placed = atomic_compare_exchange_strong(
			&channel->ring[head % CHANNEL_RING_CELLS], &free_cell, mark);
		/* The cell is taken either way, and whoever took it may never get this far. */
		atomic_compare_exchange_strong(&channel->ring_head, &head, head + 1);
		if (placed)
			return true;
	}
	return false;
}
