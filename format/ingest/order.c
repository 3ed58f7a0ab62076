#include "format/ingest/order.h"

/* Several times the largest record. */
#define BLOCK_SIZE (512 * KIB)
#define MAX_SPARE_BLOCKS 32

void order_queue_deinit(struct order_queue *queue)
{
	vector_for_each(block, &queue->blocks)
		free(block->data);
	vector_for_each(data, &queue->spare_blocks)
		free(*data);
	vector_deinit(&queue->blocks);
	vector_deinit(&queue->spare_blocks);
	vector_deinit(&queue->records);
	vector_deinit(&queue->runs);
}

static struct error *copy_bytes(struct order_queue *queue, struct queued_record *record)
{
	size_t size = record->bytes.size;
	if (size > BLOCK_SIZE)
		return error_new("a record of %zu bytes is too large to be put in order", size);
	if (!queue->blocks.count || size > BLOCK_SIZE - vector_last(&queue->blocks)->used) {
		TRY_ALLOC(vector_reserve(&queue->blocks, queue->blocks.count + 1));
		uint8_t *data = queue->spare_blocks.count
					? queue->spare_blocks.items[--queue->spare_blocks.count]
					: malloc(BLOCK_SIZE);
		TRY_ALLOC(data);
		queue->blocks.items[queue->blocks.count++] = (struct order_block){ .data = data };
	}
	struct order_block *block = vector_last(&queue->blocks);
	record->bytes.data = memcpy(block->data + block->used, record->bytes.data, size);
	block->used += size;
	block->latest_time_ns = MAX(block->latest_time_ns, record->time_ns);
	return NULL;
}

static struct queued_record *record_at(const struct order_queue *queue, uint32_t link)
{
	return &queue->records.items[link - 1];
}

static bool comes_before(const struct order_run *a, const struct order_run *b)
{
	return a->time_ns < b->time_ns || (a->time_ns == b->time_ns && a->number < b->number);
}

static struct error *begin_run(struct order_queue *queue, uint64_t time_ns, uint32_t first)
{
	struct order_run run = { time_ns, queue->runs_begun++, first };
	TRY_ALLOC(vector_push(&queue->runs, run));
	struct order_run *heap = queue->runs.items;
	size_t place = queue->runs.count - 1;
	for (; place && comes_before(&run, &heap[(place - 1) / 2]); place = (place - 1) / 2)
		heap[place] = heap[(place - 1) / 2];
	heap[place] = run;
	return NULL;
}

struct error *order_queue_push(struct order_queue *queue, struct queued_record record, bool copy)
{
	if (copy)
		TRY(copy_bytes(queue, &record));
	if (!queue->free) {
		TRY_ALLOC(queue->records.count < UINT32_MAX &&
			  vector_push(&queue->records, (struct queued_record){ 0 }));
		queue->free = queue->records.count;
	}
	uint32_t link = queue->free;
	if (queue->newest && record_at(queue, queue->newest)->time_ns <= record.time_ns)
		record_at(queue, queue->newest)->next = link;
	else
		TRY(begin_run(queue, record.time_ns, link));
	queue->free = record_at(queue, link)->next;
	queue->newest = link;
	record.next = 0;
	*record_at(queue, link) = record;
	queue->count++;
	queue->bytes += record.bytes.size;
	return NULL;
}

static void replace_first_run(struct order_queue *queue, struct order_run run)
{
	struct order_run *heap = queue->runs.items;
	size_t place = 0;
	for (size_t child; (child = 2 * place + 1) < queue->runs.count; place = child) {
		child += child + 1 < queue->runs.count &&
			 comes_before(&heap[child + 1], &heap[child]);
		if (!comes_before(&heap[child], &run))
			break;
		heap[place] = heap[child];
	}
	heap[place] = run;
}

bool order_queue_pop(struct order_queue *queue, uint64_t time_ns, struct queued_record *ret)
{
	if (!queue->runs.count || queue->runs.items[0].time_ns > time_ns)
		return false;
	struct order_run run = queue->runs.items[0];
	*ret = *record_at(queue, run.first);
	record_at(queue, run.first)->next = queue->free;
	queue->free = run.first;
	if (queue->newest == run.first)
		queue->newest = 0;
	queue->count--;
	queue->bytes -= ret->bytes.size;
	if (ret->next)
		run = (struct order_run){ record_at(queue, ret->next)->time_ns, run.number,
					  ret->next };
	else
		run = queue->runs.items[--queue->runs.count];
	replace_first_run(queue, run);
	return true;
}

void order_queue_release(struct order_queue *queue, uint64_t time_ns)
{
	size_t kept = 0;
	vector_for_each(block, &queue->blocks) {
		if (block->latest_time_ns > time_ns)
			queue->blocks.items[kept++] = *block;
		else if (queue->spare_blocks.count == MAX_SPARE_BLOCKS ||
			 !vector_push(&queue->spare_blocks, block->data))
			free(block->data);
	}
	queue->blocks.count = kept;
}
