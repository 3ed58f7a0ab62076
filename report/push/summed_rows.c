#include "report/push/summed_rows.h"

#include "format/labels.h"
#include "report/store/row_binary.h"

/* A long trace goes in several requests. */
#define REQUEST_BYTES (16 * MIB)
#define TARGET                                                                                   \
	"samples (" PUSH_KEY_COLUMNS ", time_ns, labels, pid, context, setup, event_id, event, " \
	"comm, region, stacks, counts, periods, blocks, variances)"

struct entry {
	uint32_t span;
	uint32_t head;
	uint64_t stack;
	uint64_t samples;
	uint64_t period;
	/* Not 0 for the heap alone. */
	uint64_t blocks;
	double variance;
};

struct row_maker {
	const struct push_key *key;
	const struct dictionaries *dictionaries;
	/* The columns from `labels` to `region`, as they are sent. */
	struct intern_table heads;
	VECTOR(struct entry) entries;
	struct buffer head, context, labels, rows;
};

static void row_maker_deinit(struct row_maker *maker)
{
	intern_table_deinit(&maker->heads);
	vector_deinit(&maker->entries);
	buffer_deinit(&maker->head);
	buffer_deinit(&maker->context);
	buffer_deinit(&maker->labels);
	buffer_deinit(&maker->rows);
}

void push_key_put(const struct push_key *key, struct buffer *out)
{
	buffer_put_u16(out, key->day);
	row_put_text(out, key->host);
	buffer_put_u64(out, key->trace);
	buffer_put_u64(out, key->push);
}

void push_put_labels(struct span labels, struct buffer *out)
{
	size_t count = 0;
	for (struct cursor cur = cursor_of(labels); labels_next(&cur);)
		count++;
	buffer_put_varint(out, count);
	for (struct cursor cur = cursor_of(labels); count; count--)
		row_put_text(out, labels_next(&cur));
}

void push_flatten_labels(const struct push_key *key, struct span thread_labels, struct buffer *out)
{
	labels_flatten(&(struct label_sources){ key->labels, thread_labels, key->host }, out);
}

static void put_region(const struct trace *trace, uint32_t region, struct buffer *out)
{
	uint32_t path[TRACE_MAX_REGION_DEPTH];
	size_t depth = 0;
	for (; region && depth < ARRAY_SIZE(path); region = trace->regions.items[region].parent)
		path[depth++] = region;
	buffer_put_varint(out, depth);
	while (depth--)
		row_put_text(out, trace->regions.items[path[depth]].name);
}

static struct error *find_head(struct row_maker *maker, const struct sum_key *sum, uint32_t *ret)
{
	const struct trace *trace = maker->dictionaries->input->trace;
	buffer_clear(&maker->context);
	buffer_put_u64(&maker->context, maker->dictionaries->setup_id);
	buffer_put_u32(&maker->context, sum->event);
	row_put_text(&maker->context, trace->events.items[sum->event].name);
	row_put_text(&maker->context, thread_comm(trace, sum->thread));
	put_region(trace, sum->region, &maker->context);
	buffer_clear(&maker->labels);
	push_flatten_labels(maker->key, trace->threads.items[sum->thread].labels, &maker->labels);
	buffer_clear(&maker->head);
	push_put_labels(buffer_span(&maker->labels), &maker->head);
	buffer_put_u32(&maker->head, thread_pid(trace, sum->thread));
	buffer_put_u64(&maker->head, content_id(buffer_span(&maker->context)));
	buffer_put_span(&maker->head, buffer_span(&maker->context));
	TRY_ALLOC(!maker->context.failed && !maker->labels.failed && !maker->head.failed &&
		  intern(&maker->heads, buffer_span(&maker->head), ret));
	return NULL;
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	return COMPARE(map_pair(a->span, a->head), map_pair(b->span, b->head))
		       ?: COMPARE(a->stack, b->stack);
}

/* Leaves them sorted, with each stack once in each row. */
static struct error *find_entries(struct row_maker *maker, const struct sums *sums)
{
	vector_for_each(sum, &sums->all) {
		struct entry entry = { .span = sum->key.slice,
				       .stack = dictionaries_stack_id(maker->dictionaries,
								      &sum->key),
				       .samples = sum->samples,
				       .period = sum->period,
				       .blocks = sum->blocks,
				       .variance = sum->variance };
		TRY(find_head(maker, &sum->key, &entry.head));
		TRY_ALLOC(vector_push(&maker->entries, entry));
	}
	vector_sort(&maker->entries, compare_entries);
	size_t kept = 0;
	vector_for_each(entry, &maker->entries) {
		struct entry *last = kept ? &maker->entries.items[kept - 1] : NULL;
		if (last && compare_entries(last, entry) == 0) {
			last->samples += entry->samples;
			last->period += entry->period;
			last->blocks += entry->blocks;
			last->variance += entry->variance;
		} else {
			maker->entries.items[kept++] = *entry;
		}
	}
	maker->entries.count = kept;
	return NULL;
}

static void put_row(struct row_maker *maker, const struct entry *entries, size_t count)
{
	struct buffer *out = &maker->rows;
	push_key_put(maker->key, out);
	buffer_put_u64(out, maker->key->span_times_ns.items[entries->span]);
	buffer_put_span(out, maker->heads.keys.items[entries->head]);
	buffer_put_varint(out, count);
	for (size_t i = 0; i < count; i++)
		buffer_put_u64(out, entries[i].stack);
	buffer_put_varint(out, count);
	for (size_t i = 0; i < count; i++)
		buffer_put_u32(out, MIN(entries[i].samples, UINT32_MAX));
	buffer_put_varint(out, count);
	for (size_t i = 0; i < count; i++)
		buffer_put_u64(out, entries[i].period);
	size_t heap_count = entries->blocks ? count : 0;
	buffer_put_varint(out, heap_count);
	for (size_t i = 0; i < heap_count; i++)
		buffer_put_u64(out, entries[i].blocks);
	buffer_put_varint(out, heap_count);
	for (size_t i = 0; i < heap_count; i++)
		buffer_put(out, &entries[i].variance, sizeof(double));
}

struct error *summed_rows_send(struct store *store, const struct push_key *key,
			       const struct sums *sums, const struct dictionaries *dictionaries,
			       u32_vector *ret_counts)
{
	AUTO(row_maker_deinit)
	struct row_maker maker = { .key = key, .dictionaries = dictionaries };
	TRY(find_entries(&maker, sums));
	TRY_ALLOC(vector_resize(ret_counts, key->span_times_ns.count));
	const struct entry *entries = maker.entries.items;
	for (size_t first = 0, end = 0; first < maker.entries.count; first = end) {
		while (end < maker.entries.count && entries[end].span == entries[first].span &&
		       entries[end].head == entries[first].head)
			end++;
		put_row(&maker, entries + first, end - first);
		ret_counts->items[entries[first].span]++;
		if (maker.rows.size < REQUEST_BYTES && end < maker.entries.count)
			continue;
		TRY(buffer_check(&maker.rows));
		TRY(store_insert(store, TARGET, buffer_span(&maker.rows)));
		buffer_clear(&maker.rows);
	}
	return NULL;
}
