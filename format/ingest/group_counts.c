#include "format/ingest/group_counts.h"

static struct error *take_rise(const struct group_reading *reading, size_t index,
			       struct count count, uint64_t *ret)
{
	const struct trace_sample *row = &reading->sample->row;
	uint64_t key = count.id ?: hash_word(row->id + row->event) + index;
	uint64_t *last = map_slot(reading->last_counts, key);
	TRY_ALLOC(last);
	*ret = count.value - (count.value >= *last ? *last : 0);
	*last = count.value;
	return NULL;
}

static uint32_t event_of_count(const struct event_table *events, uint32_t leader, size_t index,
			       struct count count)
{
	uint32_t event = event_table_find(events, count.id);
	if (count.id && event)
		return event;
	return event_table_has(events, leader + index) ? leader + (uint32_t)index : 0;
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
static size_t own_index(const struct event_table *events, uint32_t first,
			const struct counts *counts, uint32_t event)
{
	for (size_t i = 0; i < counts->count; i++) {
		if (event_of_count(events, first, i, counts_at(counts, i)) == event)
			return i;
	}
	return event == first ? 0 : counts->count;
}

/*
 * Whichever event samples, the members that never do have no other way into the trace. The leader
 * need not be that event: it may be slots, mem-loads-aux or a hardware tracer.
 */
static bool speaks_for(const struct event_table *events, const struct trace_event *sampler,
		       uint32_t member)
{
	return !sampler->leader || (member && !event_table_row(events, member)->attr.sample_period);
}

struct error *group_counts_write(const struct group_reading *reading, struct trace_sample *row,
				 struct trace_writer *writer)
{
	const struct event_table *events = reading->events;
	const struct trace_event *event = event_table_row(events, row->event);
	const struct counts counts = reading->sample->counts;
	uint32_t first = counts.count > 1 && event->leader ? event->leader : row->event;
	double share = 1;
	size_t own = own_index(events, first, &counts, row->event);
	if (own < counts.count) {
		struct count count = counts_at(&counts, own);
		row->event = event_of_count(events, first, own, count);
		uint64_t rise;
		TRY(take_rise(reading, own, count, &rise));
		/* After a ring has wrapped, the rise also spans all the samples overwritten. */
		if (event->attr.write_backward && rise / 2 > row->period)
			share = (double)row->period / (double)rise;
		set_count(row, &counts, count, share < 1 ? row->period : rise);
	}
	TRY(trace_writer_add(writer, TRACE_SAMPLES, row, NULL));

	for (size_t i = 0; i < counts.count; i++) {
		struct count count = counts_at(&counts, i);
		uint32_t id = event_of_count(events, first, i, count);
		if (i == own || !speaks_for(events, event, id))
			continue;
		struct trace_sample member = {
			.event = id,
			.cpu = row->cpu,
			.thread = row->thread,
			.stack = row->stack,
			.flags = row->flags | SAMPLE_MEMBER,
			.time_ns = row->time_ns,
			.region = row->region,
			.id = count.id,
		};
		uint64_t rise;
		TRY(take_rise(reading, i, count, &rise));
		set_count(&member, &counts, count,
			  share < 1 ? (uint64_t)((double)rise * share) : rise);
		if (member.period)
			TRY(trace_writer_add(writer, TRACE_SAMPLES, &member, NULL));
	}
	return NULL;
}
