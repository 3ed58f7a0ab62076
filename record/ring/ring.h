/*
 * One of the kernel's ring buffers, mapped. A forward ring is read from its tail, and the kernel
 * drops new records while it is full. A backward ring is mapped read-only, which lets the kernel
 * overwrite its oldest records; it is copied as a whole now and then.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/perf_abi.h"

/* Room for any record, whose size is a 16-bit number. */
#define RECORD_SIZE_LIMIT (64 * KIB)

/* A zeroed ring is not mapped. */
struct ring {
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	/* A power of two. */
	size_t size;
	/* How far it has been read. Like the kernel's head, it runs freely. */
	uint64_t position;
	bool backward;
	int fd;
};

static inline size_t page_size(void)
{
	return (size_t)sysconf(_SC_PAGESIZE);
}

/* `fd` stays the caller's. The error has mmap's errno. */
MUST_CHECK struct error *ring_init(struct ring *ring, int fd, size_t size, bool backward);
void ring_deinit(struct ring *ring);

/* The records before the head are whole, and safe to read. */
static inline uint64_t ring_head(const struct ring *ring)
{
	return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

/*
 * The next record of a forward ring, or an empty span at `head`. One that straddles the ring's
 * end is put together in `scratch`, which has RECORD_SIZE_LIMIT bytes.
 */
struct span ring_next(struct ring *ring, uint64_t head, uint8_t *scratch);
/* Lets the kernel reuse what has been read. */
void ring_release(struct ring *ring);

/* While a backward ring is paused, the kernel drops new records and counts them as lost. */
void ring_pause(const struct ring *ring, bool paused);
/*
 * Appends the records that a paused backward ring has gained since the last call, newest first.
 * Returns true if older ones were overwritten meanwhile.
 */
bool ring_copy_history(struct ring *ring, struct buffer *out);

/* Copies `count` bytes from a free-running position in a circle of `size`, a power of two. */
void circle_copy(void *to, const uint8_t *circle, size_t size, uint64_t position, size_t count);

static inline struct perf_event_header record_header(struct span record)
{
	struct perf_event_header header;
	memcpy(&header, record.data, sizeof(header));
	return header;
}
