#include "record/drain/copier.h"

#include "common/base/clock.h"
#include "format/trace/rows.h"

#define WORTH_TRIMMING (2 * KIB)
/* More than the record of a switch or a wake-up takes, together with a LOST record. */
#define SWITCH_RECORD_ROOM 256

static const struct perf_attr *channel_attr(const struct channel *channel)
{
	return &channel->sources.items[0]->event->attr;
}

/* Returns the attr of the event that wrote the record, or NULL if it cannot be decoded. */
static const struct perf_attr *decode(const struct copier *copier, const struct channel *channel,
				      struct span bytes, struct kernel_record *ret)
{
	const struct opened_event *source =
		ring_set_source(copier->rings, kernel_record_id(channel_attr(channel), bytes));
	const struct perf_attr *attr = source ? &source->event->attr : NULL;
	return attr && kernel_record_decode(attr, bytes, ret) ? attr : NULL;
}

static bool has_room(const struct copier *copier, unsigned int quarters_of_budget)
{
	return copier->queue->filling.size - copier->history_size <
	       copier->budget / 4 * quarters_of_budget;
}

/* The kernel leaves room for the largest stack. Encoding keeps only the part that it filled. The
 * period is multiplied by `odds`. */
static bool put_trimmed(struct copier *copier, const struct channel *channel, struct span bytes,
			uint64_t odds)
{
	struct kernel_record record;
	const struct perf_attr *attr = decode(copier, channel, bytes, &record);
	if (!attr)
		return false;
	record.body = span_of(NULL, 0);
	record.sample.period *= odds;
	return kernel_record_encode(attr, &record, &copier->queue->filling);
}

static void copy_sample(struct copier *copier, const struct channel *channel, struct span bytes)
{
	bool is_only_a_stack = channel->role == RING_WAIT_STACKS;
	uint64_t odds = is_only_a_stack && copier->thins_wait_stacks
				? stack_odds_draw(&copier->stack_odds, copier->round.time_ns)
				: 1;
	if (odds == 0 || !has_room(copier, is_only_a_stack ? 3 : 4))
		copier->round.dropped_samples += !is_only_a_stack;
	else if ((bytes.size < WORTH_TRIMMING && odds == 1) ||
		 !put_trimmed(copier, channel, bytes, odds))
		buffer_put_span(&copier->queue->filling, bytes);
}

/* It marks a moment, and is no part of any profile. */
static void copy_trigger(struct copier *copier, const struct channel *channel, struct span bytes)
{
	struct kernel_record sample;
	const struct perf_attr *attr = decode(copier, channel, bytes, &sample);
	if (!attr || sample.type != PERF_RECORD_SAMPLE || !has_room(copier, 5))
		return;
	struct kernel_record mark = { .type = RECORD_TRIGGER, .origin = sample.origin };
	copier->queue->filling.failed |=
		!kernel_record_encode(attr, &mark, &copier->queue->filling);
}

static void note_loss(struct copier *copier, struct channel *channel, struct span bytes)
{
	struct kernel_record record;
	if (!kernel_record_decode(channel_attr(channel), bytes, &record))
		return;
	if (record.type == PERF_RECORD_LOST) {
		channel->reported_lost += record.lost.count;
	} else if ((record.aux.flags & PERF_AUX_FLAG_TRUNCATED) && channel->aux.data) {
		channel->stalled = true;
		if (!channel->aux.overwrites &&
		    !aux_buffer_note_gap(&channel->aux, record.aux.offset + record.aux.size))
			copier->queue->filling.failed = true;
	}
}

static void show(const struct copier *copier, struct channel *channel, struct span bytes)
{
	struct kernel_record record;
	const struct perf_attr *attr =
		copier->observer.see ? decode(copier, channel, bytes, &record) : NULL;
	if (!attr)
		return;
	copier->observer.see(copier->observer.context, &record, copier->round.time_ns);
	if (attr->use_clockid)
		channel->whole_ns = MAX(channel->whole_ns, record.origin.time_ns + 1);
}

/* With one switch missing, no thread's state is certain: the pipeline must know from when on. */
static void note_gap(struct copier *copier, const struct channel *channel)
{
	struct round *round = &copier->round;
	round->gap_start_ns = MIN(round->gap_start_ns ?: UINT64_MAX, channel->whole_ns);
	round->gap_end_ns = clock_now_ns(CLOCK_MONOTONIC);
}

static void copy_switch(struct copier *copier, struct channel *channel, struct span bytes)
{
	bool is_loss = record_header(bytes).type == PERF_RECORD_LOST;
	if (!is_loss && !has_room(copier, 5)) {
		copier->round.dropped_switches++;
		return;
	}
	buffer_put_span(&copier->queue->filling, bytes);
	if (is_loss)
		note_loss(copier, channel, bytes);
	else
		show(copier, channel, bytes);
}

static void copy_other_record(struct copier *copier, struct channel *channel, struct span bytes)
{
	uint32_t type = record_header(bytes).type;
	bool is_side_band = channel->role == RING_SIDE_BAND;
	if (type == PERF_RECORD_LOST && channel->role == RING_WAIT_STACKS)
		return;
	if (!has_room(copier, is_side_band ? 6 : 5)) {
		(*(is_side_band ? &copier->round.dropped_side_band
				: &copier->round.dropped_samples))++;
		/* A LOST record that is dropped is made up for at the end, by a count. */
		if (type == PERF_RECORD_LOST)
			return;
	} else {
		buffer_put_span(&copier->queue->filling, bytes);
	}
	if (type == PERF_RECORD_COMM || type == PERF_RECORD_FORK)
		show(copier, channel, bytes);
	if (type == PERF_RECORD_LOST || type == PERF_RECORD_AUX)
		note_loss(copier, channel, bytes);
}

void copier_read_ring(struct copier *copier, struct channel *channel)
{
	struct ring *ring = &channel->ring;
	uint64_t head = ring_head(ring);
	uint64_t start = ring->position, dropped_before = copier->round.dropped_switches;
	size_t fill = head - start;
	if (fill == 0) {
		channel->whole_ns = copier->round.time_ns;
		return;
	}
	queue_begin_entry(copier->queue);
	for (struct span bytes; (bytes = ring_next(ring, head, copier->scratch)).size;) {
		channel->largest_record = MAX(channel->largest_record, bytes.size);
		if (channel->role == RING_SWITCHES)
			copy_switch(copier, channel, bytes);
		else if (channel->role == RING_TRIGGER)
			copy_trigger(copier, channel, bytes);
		else if (record_header(bytes).type == PERF_RECORD_SAMPLE)
			copy_sample(copier, channel, bytes);
		else
			copy_other_record(copier, channel, bytes);
	}
	bool was_full = ring_head(ring) - start + SWITCH_RECORD_ROOM > ring->size;
	ring_release(ring);
	if (channel->role == RING_SWITCHES &&
	    (was_full || copier->round.dropped_switches != dropped_before))
		note_gap(copier, channel);
	channel->whole_ns = copier->round.time_ns;
	queue_end_entry(copier->queue, ENTRY_RECORDS);
	/* It may also have filled up while the round before was reading it. */
	channel->ended_full =
		channel->previous_fill + fill + 2 * channel->largest_record >= ring->size;
	channel->previous_fill = fill;
}

/* Intel PT's decoder takes the upper bits of its timestamps from this. */
static uint64_t hardware_time(void)
{
#if defined(__x86_64__)
	return __builtin_ia32_rdtsc();
#else
	return 0;
#endif
}

void copier_read_aux_range(struct copier *copier, const struct channel *channel,
			   struct aux_range range)
{
	const struct opened_event *source = channel->sources.items[0];
	const struct aux_buffer *aux = &channel->aux;
	struct trace_aux piece = {
		.event = source->index + 1,
		.stream = channel->aux_stream,
		.cpu = source->scope.cpu,
		.tid = TRACE_NONE,
		.flags = (range.after_gap ? AUX_AFTER_GAP : 0) |
			 (aux->overwrites ? AUX_SNAPSHOT : 0),
		.time_ns = copier->round.time_ns,
		.offset = range.offset,
		.reference = hardware_time(),
	};
	queue_begin_entry(copier->queue);
	buffer_put(&copier->queue->filling, &piece, sizeof(piece));
	uint8_t *data = buffer_extend(&copier->queue->filling, range.size);
	if (data)
		circle_copy(data, aux->data, aux->size, range.offset, range.size);
	queue_end_entry(copier->queue, ENTRY_AUX);
}

void copier_read_aux_trace(struct copier *copier, struct channel *channel, uint64_t head)
{
	struct aux_buffer *aux = &channel->aux;
	if (head == aux->position)
		return;
	/* A PMU that finds the buffer full as it starts is stopped without any record. */
	if (aux_buffer_filled_up(aux, head)) {
		channel->stalled = true;
		copier->queue->filling.failed |= !aux_buffer_note_gap(aux, head);
	}
	for (struct aux_range range; (range = aux_buffer_next(aux, head)).size;) {
		if (has_room(copier, 4))
			copier_read_aux_range(copier, channel, range);
		else
			aux->after_gap = true;
	}
	aux_buffer_release(aux);
}

bool copier_pause_history(const struct copier *copier)
{
	bool any = false;
	vector_for_each(channel, &copier->rings->channels) {
		if (channel->ring.backward)
			ring_pause(&channel->ring, true);
		any |= channel->ring.backward;
	}
	return any;
}

static uint64_t time_of_last_record(const struct copier *copier, const struct channel *channel,
				    struct span records)
{
	struct cursor cur = cursor_of(records);
	struct span last = { 0 };
	for (struct span next; (next = kernel_record_next(&cur)).size;)
		last = next;
	struct kernel_record record;
	return decode(copier, channel, last, &record) ? record.origin.time_ns : 0;
}

uint64_t copier_read_history(struct copier *copier)
{
	struct buffer *out = &copier->queue->filling;
	uint64_t whole_since_ns = 0;
	vector_for_each(channel, &copier->rings->channels) {
		if (!channel->ring.backward)
			continue;
		queue_begin_entry(copier->queue);
		size_t start = out->size;
		bool wrapped = ring_copy_history(&channel->ring, out);
		ring_pause(&channel->ring, false);
		copier->history_size += out->size - start;
		if (wrapped && out->size > start) {
			uint64_t oldest_ns = time_of_last_record(
				copier, channel, span_of(out->data + start, out->size - start));
			whole_since_ns = MAX(whole_since_ns, oldest_ns);
		}
		queue_end_entry(copier->queue, ENTRY_RECORDS);
	}
	return whole_since_ns;
}
