#include "record/drain/intake.h"

#include "format/sources/kernel_records.h"

/* Smaller records are copied, so that one that waits for long does not tie up a whole block. */
#define WORTH_LEAVING (2 * KIB)

static struct queue *current_queue(const struct intake *intake)
{
	return intake->lane < intake->lanes->lanes.count
		       ? &intake->lanes->lanes.items[intake->lane].queue
		       : intake->queue;
}

static void turn_to(struct intake *intake, size_t lane)
{
	intake->lane = lane;
	intake->entries = cursor_of(buffer_span(&current_queue(intake)->reading));
}

struct error *intake_take(struct intake *intake)
{
	TRY(queue_take(intake->queue, &intake->entries));
	vector_for_each(lane, &intake->lanes->lanes)
		TRY(queue_take_ready(&lane->queue, &intake->entries));
	turn_to(intake, 0);
	return NULL;
}

bool intake_next(struct intake *intake, enum entry_kind *kind, struct span *body)
{
	while (!queue_next_entry(&intake->entries, kind, body)) {
		if (intake->lane == intake->lanes->lanes.count)
			return false;
		turn_to(intake, intake->lane + 1);
	}
	/* The next entry's header is far off, and another CPU has written it. */
	prefetch(body->data + body->size);
	return true;
}

struct error *intake_push(struct intake *intake, struct span record)
{
	if (record.size < WORTH_LEAVING)
		return kernel_records_push(intake->ingest, record);
	prefetch(record.data + record.size);
	return kernel_records_push_in_place(intake->ingest, record,
					    &current_queue(intake)->needed_until_ns);
}

struct error *intake_advance(struct intake *intake, uint64_t time_ns)
{
	TRY(ingest_advance(intake->ingest, time_ns));
	queue_release(intake->queue, time_ns);
	vector_for_each(lane, &intake->lanes->lanes)
		queue_release(&lane->queue, time_ns);
	return NULL;
}
