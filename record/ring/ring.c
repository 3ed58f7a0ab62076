#include "record/ring/ring.h"

#include <sys/ioctl.h>
#include <sys/mman.h>

#include "common/base/text.h"
#include "format/kernel/record.h"

struct error *ring_init(struct ring *ring, int fd, size_t size, bool backward)
{
	int protection = backward ? PROT_READ : PROT_READ | PROT_WRITE;
	uint8_t *pages = mmap(NULL, page_size() + size, protection, MAP_SHARED, fd, 0);
	if (pages == MAP_FAILED)
		return error_from_errno("cannot map a ring of %s", text_of_size(size).text);
	*ring = (struct ring){
		.control = (struct perf_event_mmap_page *)pages,
		.data = pages + page_size(),
		.size = size,
		.backward = backward,
		.fd = fd,
	};
	return NULL;
}

void ring_deinit(struct ring *ring)
{
	if (ring->control)
		munmap(ring->control, page_size() + ring->size);
	*ring = (struct ring){ 0 };
}

void circle_copy(void *to, const uint8_t *circle, size_t size, uint64_t position, size_t count)
{
	size_t start = position & (size - 1), first = MIN(count, size - start);
	memcpy(to, circle + start, first);
	memcpy((uint8_t *)to + first, circle, count - first);
}

struct span ring_next(struct ring *ring, uint64_t head, uint8_t *scratch)
{
	if (ring->position == head)
		return span_of(NULL, 0);
	/* Records are aligned to eight bytes, so a header never straddles the end. */
	size_t start = ring->position & (ring->size - 1);
	size_t size = record_header(span_of(ring->data + start, 8)).size;
	if (size == 0 || size % 8 != 0 || size > MIN(head - ring->position, ring->size)) {
		ring->position = head;
		return span_of(NULL, 0);
	}
	ring->position += size;
	if (start + size <= ring->size)
		return span_of(ring->data + start, size);
	circle_copy(scratch, ring->data, ring->size, start, size);
	return span_of(scratch, size);
}

void ring_release(struct ring *ring)
{
	__atomic_store_n(&ring->control->data_tail, ring->position, __ATOMIC_RELEASE);
}

void ring_pause(const struct ring *ring, bool paused)
{
	ioctl(ring->fd, PERF_EVENT_IOC_PAUSE_OUTPUT, (unsigned long)paused);
}

bool ring_copy_history(struct ring *ring, struct buffer *out)
{
	/* The head counts down, and is the position of the newest record. */
	uint64_t head = ring_head(ring), gained = ring->position - head;
	ring->position = head;
	size_t size = MIN(gained, ring->size);
	uint8_t *copy = size ? buffer_extend(out, size) : NULL;
	if (!copy)
		return false;
	circle_copy(copy, ring->data, ring->size, head, size);

	/* Pausing does not wait for a writer that has begun, which then spoils the oldest bytes. */
	uint64_t spoiled = head - ring_head(ring);
	size_t sound = ring->size - MIN(spoiled, ring->size);
	struct cursor cur = cursor_of(span_of(copy, MIN(size, sound)));
	while (kernel_record_next(&cur).size)
		continue;
	out->size -= size - cur.position;
	return cur.position < gained;
}
