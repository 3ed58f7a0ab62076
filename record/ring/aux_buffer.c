#include "record/ring/aux_buffer.h"

#include <sys/mman.h>

#include "common/base/text.h"

struct error *aux_buffer_init(struct aux_buffer *aux, const struct ring *ring, size_t size,
			      bool overwrites)
{
	off_t offset = (off_t)(page_size() + ring->size);
	ring->control->aux_offset = offset;
	ring->control->aux_size = size;
	int protection = overwrites ? PROT_READ : PROT_READ | PROT_WRITE;
	const uint8_t *data = mmap(NULL, size, protection, MAP_SHARED, ring->fd, offset);
	if (data == MAP_FAILED)
		return error_from_errno("cannot map an AUX buffer of %s", text_of_size(size).text);
	*aux = (struct aux_buffer){
		.control = ring->control, .data = data, .size = size, .overwrites = overwrites
	};
	return NULL;
}

void aux_buffer_deinit(struct aux_buffer *aux)
{
	if (aux->data)
		munmap((void *)aux->data, aux->size);
	vector_deinit(&aux->gaps);
	*aux = (struct aux_buffer){ 0 };
}

bool aux_buffer_filled_up(const struct aux_buffer *aux, uint64_t head)
{
	/* The kernel leaves one byte free, and may have looked before the last release. */
	return head - aux->position >= aux->size - 1 || head - aux->previous_tail == aux->size - 1;
}

bool aux_buffer_note_gap(struct aux_buffer *aux, uint64_t offset)
{
	return (aux->gaps.count && *vector_last(&aux->gaps) >= offset) ||
	       vector_push(&aux->gaps, offset);
}

struct aux_range aux_buffer_next(struct aux_buffer *aux, uint64_t head)
{
	while (aux->gaps.count && aux->gaps.items[0] <= aux->position) {
		aux->after_gap = true;
		memmove(aux->gaps.items, aux->gaps.items + 1, --aux->gaps.count * sizeof(uint64_t));
	}
	uint64_t end = aux->gaps.count ? MIN(aux->gaps.items[0], head) : head;
	if (end <= aux->position)
		return (struct aux_range){ 0 };
	size_t size = MIN(end - aux->position, aux->size);
	struct aux_range range = { end - size, size, aux->after_gap || end - size > aux->position };
	aux->position = end;
	aux->after_gap = false;
	return range;
}

void aux_buffer_release(struct aux_buffer *aux)
{
	aux->previous_tail = aux->control->aux_tail;
	__atomic_store_n(&aux->control->aux_tail, aux->position, __ATOMIC_RELEASE);
}

/*
 * Some drivers, such as Intel PT's, give the head as a place in the buffer, which hides how often
 * the PMU has gone round. If it has, then the bytes before the old head have changed too.
 */
static uint64_t unwrap_head(const struct aux_buffer *aux, uint64_t head)
{
	size_t advance = (head - aux->position) & (aux->size - 1);
	size_t count = MIN(AUX_GUARD_SIZE, aux->size - advance);
	uint8_t present[AUX_GUARD_SIZE];
	circle_copy(present, aux->data, aux->size, aux->position - count, count);
	bool went_round = memcmp(present, aux->guard + AUX_GUARD_SIZE - count, count) != 0;
	return aux->position + advance + (went_round ? aux->size : 0);
}

struct aux_range aux_buffer_snapshot(struct aux_buffer *aux, size_t limit)
{
	uint64_t head = aux_buffer_head(aux);
	if (head < aux->size || head < aux->position)
		head = unwrap_head(aux, head);
	size_t size = MIN(head - aux->position, MIN(limit, aux->size));
	struct aux_range range = { head - size, size, head - size > aux->position };
	aux->position = head;
	circle_copy(aux->guard, aux->data, aux->size, head - AUX_GUARD_SIZE, AUX_GUARD_SIZE);
	return range;
}
