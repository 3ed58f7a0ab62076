#include "report/push/push.h"

#include <inttypes.h>
#include <sys/random.h>

#include "format/labels.h"
#include "format/trace/heap_events.h"
#include "format/trace/notices.h"
#include "report/push/summed_rows.h"
#include "report/store/row_binary.h"
#include "report/store/tables.h"

/* Beyond about two months, a trace's spans get longer. */
#define MOST_SPANS 100000

struct pusher {
	struct store *store;
	struct input *input;
	struct buffer labels;
	struct push_key key;
	/* Since 1970. */
	struct time_range wall;
	struct sums sums;
	struct dictionaries dictionaries;
	/* By span. */
	u32_vector row_counts;
};

static void pusher_deinit(struct pusher *pusher)
{
	buffer_deinit(&pusher->labels);
	vector_deinit(&pusher->key.span_times_ns);
	sums_deinit(&pusher->sums);
	dictionaries_deinit(&pusher->dictionaries);
	vector_deinit(&pusher->row_counts);
}

static struct error *gather_labels(struct pusher *pusher, struct span added)
{
	struct label_sources sources = labels_of_recording(pusher->input->trace, 0);
	struct cursor own = cursor_of(sources.recording);
	for (const char *label; (label = labels_next(&own));)
		buffer_put_string(&pusher->labels, label);
	buffer_put_span(&pusher->labels, added);
	sources.recording = pusher->key.labels = buffer_span(&pusher->labels);
	pusher->key.host = labels_find(&sources, span_of_string(LABEL_HOST)) ?: "[unknown]";
	return buffer_check(&pusher->labels);
}

/* The spans are equal parts of the trace, so that an agent's trace of a minute is just one. */
static struct error *plan_spans(struct pusher *pusher, struct time_range span)
{
	uint64_t length_ns = span.end_ns - span.start_ns;
	pusher->wall.start_ns = recording_start_wall_ns(pusher->input->trace, 0, span);
	pusher->wall.end_ns = pusher->wall.start_ns + length_ns;
	pusher->key.day = store_day(pusher->wall.end_ns);
	uint64_t count =
		length_ns / STORE_SPAN_NS + (length_ns % STORE_SPAN_NS > STORE_SPAN_NS / 2);
	count = MIN(MAX(count, 1), MOST_SPANS);
	uint64_t step_ns = length_ns / count;
	pusher->sums.slices = (struct time_slices){ span.start_ns, MAX(step_ns, 1), count };
	for (uint64_t i = 0; i < count; i++)
		TRY_ALLOC(vector_push(&pusher->key.span_times_ns,
				      pusher->wall.start_ns + i * step_ns + step_ns / 2));
	return NULL;
}

/* Without the time of a sample, the wall clock has to tell two recordings apart. */
static struct error *identify(struct pusher *pusher)
{
	const struct trace *trace = pusher->input->trace;
	AUTO_TRACE_SCAN struct trace_scan scan;
	trace_scan_init(&scan, trace, TRACE_SAMPLES);
	struct trace_sample first;
	if (!trace_scan_next(&scan, &first))
		first = (struct trace_sample){ 0 };
	TRY_OPTIONAL(trace_scan_check(&scan));
	AUTO_BUFFER struct buffer facts = { 0 };
	row_put_text(&facts, pusher->key.host);
	row_put_text(&facts, trace_property(trace, 0, PROPERTY_HOST));
	buffer_put_u64(&facts, first.time_ns ?: pusher->wall.start_ns);
	buffer_put_u64(&facts, first.period);
	buffer_put_u32(&facts, trace->threads.items[first.thread].tid);
	buffer_put_u64(&facts, trace->frames.items[trace->stacks.items[first.stack].frame].offset);
	pusher->key.trace = content_id(buffer_span(&facts));
	if (getrandom(&pusher->key.push, sizeof(pusher->key.push), 0) < 0)
		return error_from_errno("cannot get a random number");
	return buffer_check(&facts);
}

static bool is_heap_level(const struct trace *trace, uint32_t event)
{
	enum heap_measure measure = heap_measure_of(&trace->events.items[event]);
	return measure == HEAP_LIVE_BYTES || measure == HEAP_PEAK_BYTES;
}

/* Each trace of a series has the blocks that live through it, so their sum would mean nothing. */
static struct error *drop_heap_levels(struct pusher *pusher)
{
	struct trace *trace = pusher->input->trace;
	if (!trace_property(trace, 0, PROPERTY_HEAP_SERIES))
		return NULL;
	size_t kept = 0;
	vector_for_each(sum, &pusher->sums.all) {
		if (is_heap_level(trace, sum->key.event))
			pusher->sums.events.items[sum->key.event] = (struct event_sum){ 0 };
		else
			pusher->sums.all.items[kept++] = *sum;
	}
	pusher->sums.all.count = kept;
	return trace_warn(trace, "live-bytes and peak-bytes of a series of traces cannot "
				 "be added up, and are not in the store");
}

static struct error *select_own(const struct pusher *pusher, const char *head, const char *tail)
{
	AUTO_BUFFER struct buffer sql = { 0 };
	buffer_printf(&sql, "%s WHERE trace = %" PRIu64 " AND host = ", head, pusher->key.trace);
	sql_put_text(&sql, span_of_string(pusher->key.host));
	buffer_printf(&sql, " %s", tail);
	const char *text = buffer_text(&sql);
	TRY(buffer_check(&sql));
	return store_select(pusher->store, text);
}

static bool array_has(struct cursor array, const char *text)
{
	for (size_t count = row_array_length(&array); count; count--) {
		if (span_equal(row_string(&array), span_of_string(text)))
			return true;
	}
	return false;
}

/* Leaves the outcome alone if the store lacks the trace. */
static struct error *find_earlier_push(const struct pusher *pusher, struct push_result *ret)
{
	TRY(select_own(pusher,
		       "SELECT push, toUInt64(arraySum(`events.samples`)), labels "
		       "FROM {db}.traces",
		       "ORDER BY push LIMIT 1"));
	struct cursor cur = cursor_of(buffer_span(&pusher->store->reply));
	if (!cursor_remaining(&cur))
		return NULL;
	cursor_u64(&cur);
	ret->known_samples = cursor_u64(&cur);
	ret->outcome = PUSH_KNOWN;
	AUTO_BUFFER struct buffer own = { 0 };
	push_flatten_labels(&pusher->key, span_of(NULL, 0), &own);
	struct cursor labels = cursor_of(buffer_span(&own));
	for (const char *label; (label = labels_next(&labels));)
		ret->outcome = array_has(cur, label) ? ret->outcome : PUSH_KNOWN_WITH_OTHER_LABELS;
	if (ret->known_samples != ret->samples)
		ret->outcome = PUSH_KNOWN_IN_OTHER_STATE;
	return error_first(buffer_check(&own), cursor_check(&cur, "the store's reply"));
}

/* A proxy, or libcurl on a connection that has gone stale, can send a request twice. */
static struct error *check_arrival(const struct pusher *pusher)
{
	uint64_t sent = 0;
	vector_for_each(count, &pusher->row_counts)
		sent += *count;
	char rest[128];
	snprintf(rest, sizeof(rest),
		 "AND push = %" PRIu64 " AND day = toDate(%u) AND time_ns >= %" PRIu64,
		 pusher->key.push, pusher->key.day, pusher->wall.start_ns);
	TRY(select_own(pusher, "SELECT count() FROM {db}.samples", rest));
	uint64_t found = span_u64_at(buffer_span(&pusher->store->reply), 0);
	return found == sent ? NULL
			     : error_new("%s has %" PRIu64 " rows of the %" PRIu64
					 " that were sent, so none of them counts\npush it again",
					 pusher->store->name, found, sent);
}

/* Every label that any of the samples has. */
static struct error *put_all_labels(const struct pusher *pusher, struct buffer *out)
{
	AUTO_INTERN_TABLE struct intern_table all = { 0 };
	AUTO_BUFFER struct buffer own = { 0 };
	vector_for_each(thread, &pusher->input->trace->threads) {
		buffer_clear(&own);
		push_flatten_labels(&pusher->key, thread->labels, &own);
		struct cursor cur = cursor_of(buffer_span(&own));
		uint32_t id;
		for (const char *label; (label = labels_next(&cur));)
			TRY_ALLOC(intern(&all, span_of_string(label), &id));
	}
	buffer_put_varint(out, all.keys.count);
	vector_for_each(label, &all.keys)
		row_put_string(out, *label);
	return buffer_check(&own);
}

/* A nested column, which is sent as an array for each of its members. */
struct nested {
	struct buffer members[4];
	size_t length;
};

static void finish_nested(struct nested *nested, size_t member_count, struct buffer *out)
{
	for (size_t i = 0; i < member_count; i++) {
		buffer_put_varint(out, nested->length);
		buffer_put_span(out, buffer_span(&nested->members[i]));
		out->failed |= nested->members[i].failed;
		buffer_deinit(&nested->members[i]);
	}
}

static void put_events(const struct pusher *pusher, struct buffer *out)
{
	struct nested nested = { 0 };
	for (size_t id = 0; id < pusher->sums.events.count; id++) {
		const struct trace_event *event = &pusher->input->trace->events.items[id];
		const struct event_sum *sum = &pusher->sums.events.items[id];
		if (!sum->samples && (!id || event->flags & EVENT_SIDE_BAND))
			continue;
		row_put_text(&nested.members[0], event->name);
		buffer_put_u8(&nested.members[1], event_unit(event));
		buffer_put_u64(&nested.members[2], sum->samples);
		buffer_put_u64(&nested.members[3], sum->period);
		nested.length++;
	}
	finish_nested(&nested, 4, out);
}

static void put_tallies(const struct trace *trace, struct buffer *out)
{
	struct nested nested = { 0 };
	for (uint32_t event = 0; event < trace->totals.count; event++) {
		for (enum tally_kind kind = 0; kind < TALLY_KIND_COUNT; kind++) {
			if (!trace->totals.items[event].of[kind])
				continue;
			buffer_put_u32(&nested.members[0], kind);
			buffer_put_u32(&nested.members[1], event);
			buffer_put_u64(&nested.members[2], trace->totals.items[event].of[kind]);
			nested.length++;
		}
	}
	finish_nested(&nested, 3, out);
}

static bool is_new_warning(const struct trace *trace, const struct trace_notice *notice)
{
	for (const struct trace_notice *other = trace->notices.items; other < notice; other++) {
		if (other->kind == notice->kind && strcmp(other->text, notice->text) == 0)
			return false;
	}
	return notice->kind != NOTICE_NOTE;
}

static void put_notices(const struct trace *trace, struct buffer *out)
{
	struct nested nested = { 0 };
	vector_for_each(notice, &trace->notices) {
		if (!is_new_warning(trace, notice))
			continue;
		buffer_put_u32(&nested.members[0], notice->kind);
		row_put_text(&nested.members[1], notice->text);
		nested.length++;
	}
	finish_nested(&nested, 2, out);
}

static struct error *commit(const struct pusher *pusher)
{
	const struct trace *trace = pusher->input->trace;
	const u64_vector *times = &pusher->key.span_times_ns;
	AUTO_BUFFER struct buffer row = { 0 };
	push_key_put(&pusher->key, &row);
	buffer_put_u64(&row, pusher->wall.start_ns);
	buffer_put_u64(&row, pusher->wall.end_ns);
	buffer_put_varint(&row, times->count);
	buffer_put(&row, times->items, times->count * sizeof(*times->items));
	buffer_put_varint(&row, times->count);
	buffer_put(&row, pusher->row_counts.items, times->count * sizeof(uint32_t));
	TRY(put_all_labels(pusher, &row));
	buffer_put_u64(&row, pusher->dictionaries.setup_id);
	buffer_put_u8(&row, !trace->recordings.items[0].has_end);
	buffer_put_u8(&row,
		      trace->recordings.items[0].damaged_parts || pusher->sums.unreadable_blocks);
	put_events(pusher, &row);
	put_tallies(trace, &row);
	put_notices(trace, &row);
	TRY(buffer_check(&row));
	return store_insert(
		pusher->store,
		"traces (" PUSH_KEY_COLUMNS ", start_ns, end_ns, span_times_ns, span_rows, "
		"labels, setup, incomplete, damaged, "
		"`events.name`, `events.unit`, `events.samples`, `events.period`, `tallies.kind`, "
		"`tallies.event`, `tallies.amount`, `notices.kind`, `notices.text`)",
		buffer_span(&row));
}

struct error *push_trace(struct store *store, struct input *input, struct span labels,
			 struct push_result *ret)
{
	AUTO(pusher_deinit)
	struct pusher pusher = {
		.store = store,
		.input = input,
		.sums = { .by = SUM_BY_REGION | SUM_BY_SLICE, .counts_only_new_waits = true },
	};
	struct time_range span;
	TRY(recording_span(input->trace, 0, &span));
	TRY(gather_labels(&pusher, labels));
	TRY(plan_spans(&pusher, span));
	TRY(identify(&pusher));
	TRY(sums_add(&pusher.sums, input));
	TRY(drop_heap_levels(&pusher));
	*ret = (struct push_result){ .outcome = PUSH_STORED };
	vector_for_each(event, &pusher.sums.events)
		ret->samples += event->samples;
	TRY(find_earlier_push(&pusher, ret));
	if (ret->outcome != PUSH_STORED)
		return NULL;
	TRY(dictionaries_init(&pusher.dictionaries, input, &pusher.sums));
	TRY(dictionaries_send(&pusher.dictionaries, store, store_month(pusher.wall.end_ns)));
	TRY(summed_rows_send(store, &pusher.key, &pusher.sums, &pusher.dictionaries,
			     &pusher.row_counts));
	TRY(check_arrival(&pusher));
	return commit(&pusher);
}
