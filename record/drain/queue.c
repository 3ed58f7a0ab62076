#include "record/drain/queue.h"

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

struct error *queue_take(struct queue *queue, struct cursor *ret)
{
	struct buffer spare = queue->reading;
	buffer_clear(&spare);
	pthread_mutex_lock(&queue->lock);
	while (queue->filling.size == 0 && !queue->filling.failed)
		pthread_cond_wait(&queue->ready, &queue->lock);
	queue->reading = queue->filling;
	queue->filling = spare;
	pthread_mutex_unlock(&queue->lock);
	*ret = cursor_of(buffer_span(&queue->reading));
	return buffer_check(&queue->reading);
}

bool queue_next_entry(struct cursor *entries, enum entry_kind *kind, struct span *body)
{
	struct entry_header header = CURSOR_READ(entries, struct entry_header);
	*kind = (enum entry_kind)header.kind;
	*body = cursor_bytes(entries, header.size);
	return !entries->failed;
}
