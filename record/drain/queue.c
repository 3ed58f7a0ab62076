#include "record/drain/queue.h"

/* A block that has grown beyond this in a burst is freed once it is mostly empty. */
#define ORDINARY_CAPACITY (8 * MIB)
#define MOSTLY_EMPTY 8
#define MAX_SPARE_BLOCKS 8

struct entry_header {
	uint64_t kind;
	uint64_t size;
};

void queue_init(struct queue *queue)
{
	*queue = (struct queue){ .lock = PTHREAD_MUTEX_INITIALIZER,
				 .ready = PTHREAD_COND_INITIALIZER };
}

void queue_deinit(struct queue *queue)
{
	buffer_deinit(&queue->filling);
	buffer_deinit(&queue->reading);
	vector_for_each(block, &queue->kept)
		buffer_deinit(&block->bytes);
	vector_deinit(&queue->kept);
}

void queue_lock(struct queue *queue)
{
	pthread_mutex_lock(&queue->lock);
}

void queue_unlock(struct queue *queue)
{
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->ready);
}

void queue_unlock_quietly(struct queue *queue)
{
	pthread_mutex_unlock(&queue->lock);
}

void queue_begin_entry(struct queue *queue)
{
	queue->entry_start = queue->filling.size;
	buffer_put_zeros(&queue->filling, sizeof(struct entry_header));
}

void queue_end_entry(struct queue *queue, enum entry_kind kind)
{
	struct buffer *block = &queue->filling;
	if (block->failed)
		return;
	struct entry_header header = { kind, block->size - queue->entry_start - sizeof(header) };
	if (header.size == 0)
		block->size = queue->entry_start;
	else
		memcpy(block->data + queue->entry_start, &header, sizeof(header));
}

void queue_put_entry(struct queue *queue, enum entry_kind kind, struct span body)
{
	queue_begin_entry(queue);
	buffer_put_span(&queue->filling, body);
	queue_end_entry(queue, kind);
}

/* Gives an empty block in exchange for the one that has been read. */
static struct error *exchange_reading(struct queue *queue, struct buffer *ret)
{
	*ret = queue->reading;
	if (queue->needed_until_ns) {
		struct kept_block *place = NULL;
		vector_for_each(block, &queue->kept)
			place = block->needed_until_ns ? place : block;
		TRY_ALLOC(place = place ?: vector_add(&queue->kept));
		*ret = place->bytes;
		*place = (struct kept_block){ queue->reading, queue->needed_until_ns };
		queue->needed_until_ns = 0;
	}
	if (ret->capacity > ORDINARY_CAPACITY && ret->size < ret->capacity / MOSTLY_EMPTY)
		buffer_deinit(ret);
	buffer_clear(ret);
	return NULL;
}

static struct error *take(struct queue *queue, bool waits, struct cursor *ret)
{
	struct buffer empty;
	TRY(exchange_reading(queue, &empty));
	pthread_mutex_lock(&queue->lock);
	while (waits && queue->filling.size == 0 && !queue->filling.failed)
		pthread_cond_wait(&queue->ready, &queue->lock);
	queue->reading = queue->filling;
	queue->filling = empty;
	pthread_mutex_unlock(&queue->lock);
	*ret = cursor_of(buffer_span(&queue->reading));
	return buffer_check(&queue->reading);
}

struct error *queue_take(struct queue *queue, struct cursor *ret)
{
	return take(queue, true, ret);
}

struct error *queue_take_ready(struct queue *queue, struct cursor *ret)
{
	return take(queue, false, ret);
}

void queue_release(struct queue *queue, uint64_t time_ns)
{
	if (queue->needed_until_ns <= time_ns)
		queue->needed_until_ns = 0;
	size_t count = 0, spare_count = 0;
	vector_for_each(block, &queue->kept) {
		if (block->needed_until_ns <= time_ns)
			block->needed_until_ns = 0;
		if (block->needed_until_ns || ++spare_count <= MAX_SPARE_BLOCKS)
			queue->kept.items[count++] = *block;
		else
			buffer_deinit(&block->bytes);
	}
	queue->kept.count = count;
}

bool queue_next_entry(struct cursor *entries, enum entry_kind *kind, struct span *body)
{
	struct entry_header header = CURSOR_READ(entries, struct entry_header);
	*kind = (enum entry_kind)header.kind;
	*body = cursor_bytes(entries, header.size);
	return !entries->failed;
}
