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
	vector_deinit(&queue->merged);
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

struct error *order_queue_push(struct order_queue *queue, struct queued_record record, bool copy)
{
	if (copy)
		TRY(copy_bytes(queue, &record));
	queue->unsorted |=
		queue->records.count && record.time_ns < vector_last(&queue->records)->time_ns;
	TRY_ALLOC(vector_push(&queue->records, record) &&
		  vector_reserve(&queue->merged, queue->records.count));
	queue->bytes += record.bytes.size;
	return NULL;
}

/* The end of the records from `first` on that are in order already. */
static const struct queued_record *end_of_run(const struct queued_record *first,
					      const struct queued_record *end)
{
	const struct queued_record *next = first + (first < end);
	while (next < end && next[-1].time_ns <= next->time_ns)
		next++;
	return next;
}

/*
 * Merges each run with the next, and returns whether that left more than one. What each ring gives
 * is a run, so a few passes do what takes qsort() five times as long.
 */
static bool merge_runs(const record_vector *records, struct queued_record *out)
{
	const struct queued_record *left = records->items, *end = left + records->count;
	size_t merged_runs = 0;
	for (; left < end; merged_runs++) {
		const struct queued_record *middle = end_of_run(left, end), *right = middle;
		const struct queued_record *last = end_of_run(middle, end);
		while (left < middle && right < last)
			*out++ = right->time_ns < left->time_ns ? *right++ : *left++;
		out = mempcpy(out, left, (middle - left) * sizeof(*out));
		out = mempcpy(out, right, (last - right) * sizeof(*out));
		left = last;
	}
	return merged_runs > 1;
}

size_t order_queue_sort(struct order_queue *queue, uint64_t time_ns)
{
	while (queue->unsorted) {
		record_vector before = queue->records;
		queue->unsorted = merge_runs(&before, queue->merged.items);
		queue->records = queue->merged;
		queue->records.count = before.count;
		queue->merged = before;
	}
	return vector_upper_bound(&queue->records, time_ns, time_ns);
}

void order_queue_drop(struct order_queue *queue, uint64_t time_ns)
{
	size_t count = order_queue_sort(queue, time_ns);
	if (!count)
		return;
	for (size_t i = 0; i < count; i++)
		queue->bytes -= queue->records.items[i].bytes.size;
	queue->records.count -= count;
	memmove(queue->records.items, queue->records.items + count,
		queue->records.count * sizeof(*queue->records.items));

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
