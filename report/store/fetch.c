#include "report/store/fetch.h"

#include <inttypes.h>

#include "format/labels.h"
#include "report/store/answer_trace.h"

static void put_extent_query(const struct store_query *query, struct buffer *sql)
{
	buffer_put_text(sql, "WITH arrayFilter(t -> ");
	query_put_span_test(query, sql);
	buffer_put_text(
		sql,
		", span_times_ns) AS kept, "
		"intDiv(toUInt64(end_ns - start_ns), length(span_times_ns)) AS span_ns "
		"SELECT count(), uniqExact(host), toUInt64(min(kept[1] - intDiv(span_ns, 2))), "
		"toUInt64(max(kept[-1] + intDiv(span_ns, 2))), "
		"toUInt64(sum(span_ns * length(kept))), "
		"toUInt64(sum(arraySum(`events.samples`))), sum(incomplete), sum(damaged), "
		"toUInt64(sum(arraySum(arrayFilter((n, t) -> ");
	query_put_span_test(query, sql);
	buffer_put_text(sql, ", span_rows, span_times_ns)))), groupUniqArray(setup)");
	query_put_traces(query, "", sql);
}

static void put_pid(const struct store_query *query, struct buffer *sql)
{
	buffer_printf(sql, query->by_process ? "pid" : "toUInt32(%" PRIu32 ")", TRACE_NONE);
}

static void put_step(const struct store_query *query, struct buffer *sql)
{
	if (query->step_ns)
		buffer_printf(sql, "toUInt64(intDiv(time_ns, %" PRIu64 ") * %" PRIu64 ")",
			      query->step_ns, query->step_ns);
	else
		buffer_put_text(sql, "toUInt64(0)");
}

/* Those of the filter come back too, since the same filter is then applied to the threads. */
static void put_labels(const struct store_query *query, struct buffer *sql)
{
	buffer_put_text(sql, "[''");
	const string_vector *lists[] = { &query->label_keys, query->labels };
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		vector_for_each(label, lists[i]) {
			buffer_put_text(sql, ", ");
			query_put_label(label_key(*label), sql);
		}
	}
	buffer_put_text(sql, "]");
}

/* A number for the group, since grouping by text would take several times as long. */
static void put_group(const struct store_query *query, struct buffer *sql)
{
	if (!query->label_keys.count && !query->labels->count && !query->by_process &&
	    !query->step_ns) {
		buffer_put_text(sql, "context AS grouping_id");
		return;
	}
	buffer_put_text(sql, "cityHash64(context, ");
	put_pid(query, sql);
	buffer_put_text(sql, ", ");
	put_step(query, sql);
	buffer_put_text(sql, ", arrayStringConcat(");
	put_labels(query, sql);
	buffer_put_text(sql, ", '\\0')) AS grouping_id");
}

/* `arrays` names two arrays of amounts a and b. */
static void put_sums_query(const struct store_query *query, const char *arrays,
			   const char *condition, struct buffer *sql)
{
	char array_join[96];
	snprintf(array_join, sizeof(array_join), "ARRAY JOIN stacks AS stack, %s", arrays);
	buffer_put_text(sql, "SELECT ");
	put_group(query, sql);
	buffer_put_text(sql, ", stack, sum(a), sum(b)");
	query_put_samples(query, array_join, false, sql);
	buffer_printf(sql, " %s GROUP BY grouping_id, stack", condition);
}

static void put_groups_query(const struct store_query *query, struct buffer *sql)
{
	buffer_put_text(sql, "SELECT ");
	put_group(query, sql);
	buffer_put_text(sql, ", any(setup), any(event_id), any(comm), any(region), any(");
	put_pid(query, sql);
	buffer_put_text(sql, "), any(");
	put_step(query, sql);
	buffer_put_text(sql, "), any(");
	put_labels(query, sql);
	buffer_put_text(sql, ")");
	query_put_samples(query, "", false, sql);
	buffer_put_text(sql, " GROUP BY grouping_id");
}

static void put_query(const struct store_query *query, enum answer_part part, struct buffer *sql)
{
	switch (part) {
	case ANSWER_EXTENT:
		return put_extent_query(query, sql);
	case ANSWER_ROW_COUNT:
		buffer_put_text(sql, "SELECT count()");
		return query_put_samples(query, "", true, sql);
	case ANSWER_TALLIES:
		buffer_put_text(sql, "SELECT setup, kind, event, sum(amount)");
		query_put_traces(query,
				 "ARRAY JOIN `tallies.kind` AS kind, `tallies.event` AS event, "
				 "`tallies.amount` AS amount",
				 sql);
		return buffer_put_text(sql, " GROUP BY setup, kind, event");
	case ANSWER_NOTICES:
		buffer_put_text(sql, "SELECT min(setup), kind, text, "
				     "min(host), count() AS total");
		query_put_traces(query, "ARRAY JOIN `notices.kind` AS kind, `notices.text` AS text",
				 sql);
		return buffer_printf(sql, " GROUP BY kind, text ORDER BY total DESC, text LIMIT %d",
				     MOST_NOTICES + 1);
	case ANSWER_SUMS:
		return put_sums_query(query, "counts AS a, periods AS b", "", sql);
	case ANSWER_HEAP_SUMS:
		return put_sums_query(query, "blocks AS a, variances AS b", "AND notEmpty(blocks)",
				      sql);
	case ANSWER_GROUPS:
		return put_groups_query(query, sql);
	case ANSWER_STACKS:
		return buffer_put_text(sql,
				       "SELECT id, flags, frames FROM {db}.stacks WHERE id IN ids");
	case ANSWER_FRAMES:
		return buffer_put_text(sql, "SELECT id, " STORED_FRAME_COLUMNS
					    " FROM {db}.frames WHERE id IN ids");
	default:
		return buffer_put_text(sql, "SELECT id, content FROM {db}.setups WHERE id IN ids");
	}
}

/* Data is only added, so each part has at least the rows that the one before refers to. */
struct error *store_fetch(struct store *store, const struct store_query *query,
			  enum answer_part end, struct answer *answer)
{
	TRY(store_check_exists(store));
	const u64_vector *ids[ANSWER_PART_COUNT] = {
		[ANSWER_STACKS] = &answer->stack_index.wanted,
		[ANSWER_FRAMES] = &answer->frame_index.wanted,
		[ANSWER_SETUPS] = &answer->setup_index.wanted,
	};
	for (enum answer_part part = 0; part < end && (!part || answer->extent.traces); part++) {
		AUTO_BUFFER struct buffer sql = { 0 };
		put_query(query, part, &sql);
		const char *text = buffer_text(&sql);
		TRY(buffer_check(&sql));
		TRY(ids[part] ? store_select_ids(store, text, ids[part])
			      : store_select(store, text));
		TRY(error_wrap(answer_read(answer, part, buffer_span(&store->reply)), "%s",
			       store->name));
	}
	return NULL;
}

static int compare_sums(const void *left, const void *right)
{
	const struct answer_sum *a = left, *b = right;
	return COMPARE(a->stack, b->stack) ?: COMPARE(a->group, b->group) ?: COMPARE(a->blocks, b->blocks);
}

struct error *store_load(const char *url, const struct store_query *query, struct trace *trace,
			 struct extent *ret)
{
	AUTO_STORE struct store store = { 0 };
	TRY(store_init(&store, url, 0));
	AUTO_ANSWER struct answer answer = { 0 };
	TRY(store_fetch(&store, query, ANSWER_PART_COUNT, &answer));
	/*
	 * The server's threads finish in any order, and the same query is to give the same output.
	 */
	vector_sort(&answer.sums, compare_sums);
	vector_for_each(setup, &answer.setup_index.wanted) {
		AUTO_BUFFER struct buffer bytes = { 0 };
		TRY(error_wrap(answer_write_trace(&answer, *setup, &bytes), "%s", url));
		TRY(trace_add_buffer(trace, url, &bytes));
		vector_last(&trace->recordings)->summed = true;
	}
	*ret = answer.extent;
	return NULL;
}
