#include "format/ingest/state.h"
#include "format/kernel/counts.h"

/* Counts are running totals: for each thread if the event is inherited, else for each id. */
static struct error *take_rise(struct ingest *ingest, const struct pending_sample *sample,
			       size_t index, struct count count, uint64_t *ret)
{
	bool inherited = ingest->events.items[sample->event].attr.inherit;
	uint64_t key = count.id ?: hash_word(sample->record.origin.id + sample->event) + index;
	uint64_t *last = map_slot(inherited ? &sample->thread->counts : &ingest->counts, key);
	TRY_ALLOC(last);
	*ret = count.value - (count.value >= *last ? *last : 0);
	*last = count.value;
	return NULL;
}

static uint32_t event_of_count(const struct ingest *ingest, uint32_t leader, size_t index,
			       struct count count)
{
	uint64_t event = map_get(&ingest->events_by_kernel_id, count.id);
	if (count.id && event)
		return (uint32_t)event;
	return leader + index < ingest->events.count ? leader + (uint32_t)index : 0;
}

static void set_count(struct trace_sample *row, const struct counts *counts, struct count count,
		      uint64_t rise)
{
	row->period = rise;
	row->count = count.value;
	row->count_lost = count.lost;
	row->time_enabled = counts->time_enabled;
	row->time_running = counts->time_running;
}

/* An export may have left the leader out. The first member's count then stands for the sample. */
static size_t own_index(const struct ingest *ingest, uint32_t first, const struct counts *counts,
			uint32_t event)
{
	for (size_t i = 0; i < counts->count; i++) {
		if (event_of_count(ingest, first, i, counts_at(counts, i)) == event)
			return i;
	}
	return event == first ? 0 : counts->count;
}

struct error *group_counts_write(struct ingest *ingest, const struct pending_sample *sample,
				 struct trace_sample *row)
{
	const struct trace_event *event = &ingest->events.items[sample->event];
	struct cursor cur = cursor_of(sample->record.sample.counts);
	struct counts counts = counts_decode(event->attr.read_format, &cur);
	/* A member that samples by itself reads the whole group too; its own count is enough. */
	uint32_t first = counts.count > 1 && event->leader ? event->leader : sample->event;
	double share = 1;
	size_t own = own_index(ingest, first, &counts, sample->event);
	if (own < counts.count) {
		struct count count = counts_at(&counts, own);
		row->event = event_of_count(ingest, first, own, count);
		uint64_t rise;
		TRY(take_rise(ingest, sample, own, count, &rise));
		/* After a ring has wrapped, the rise also spans all the samples overwritten. */
		if (event->attr.write_backward && rise / 2 > row->period)
			share = (double)row->period / (double)rise;
		set_count(row, &counts, count, share < 1 ? row->period : rise);
	}
	TRY(trace_writer_add(ingest->dictionary.writer, TRACE_SAMPLES, row, NULL));

	for (size_t i = 1; i < counts.count && !event->leader; i++) {
		struct count count = counts_at(&counts, i);
		struct trace_sample member = {
			.event = event_of_count(ingest, first, i, count),
			.cpu = row->cpu,
			.thread = row->thread,
			.stack = row->stack,
			.flags = row->flags | SAMPLE_MEMBER,
			.time_ns = row->time_ns,
			.region = row->region,
			.id = count.id,
		};
		uint64_t rise;
		TRY(take_rise(ingest, sample, i, count, &rise));
		set_count(&member, &counts, count,
			  share < 1 ? (uint64_t)((double)rise * share) : rise);
		if (member.period)
			TRY(trace_writer_add(ingest->dictionary.writer, TRACE_SAMPLES, &member,
					     NULL));
	}
	return NULL;
}
