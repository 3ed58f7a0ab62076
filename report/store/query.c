#include "report/store/query.h"

#include <inttypes.h>

#include "format/labels.h"
#include "report/store/tables.h"

static void put_time_test(const struct store_query *query, const char *time, struct buffer *sql)
{
	buffer_printf(sql, "(%s >= %" PRIu64 " AND %s < %" PRIu64 ")", time, query->range.since_ns,
		      time, query->range.until_ns ?: UINT64_MAX);
}

void query_put_span_test(const struct store_query *query, struct buffer *sql)
{
	put_time_test(query, "t", sql);
}

void query_put_label(struct span key, struct buffer *sql)
{
	buffer_printf(sql, "arrayFirst(l -> substring(l, 1, %zu) = concat(", key.size + 1);
	sql_put_text(sql, key);
	buffer_put_text(sql, ", '='), labels)");
}

static bool is_first_of_key(const string_vector *labels, size_t index)
{
	for (size_t i = 0; i < index; i++) {
		if (span_equal(label_key(labels->items[i]), label_key(labels->items[index])))
			return false;
	}
	return true;
}

/* The host has a column of its own, by which the tables are indexed. */
static void put_label_tests(const string_vector *labels, struct buffer *sql)
{
	for (size_t first = 0; first < labels->count; first++) {
		struct span key = label_key(labels->items[first]);
		if (!is_first_of_key(labels, first))
			continue;
		bool is_host = span_equal(key, span_of_string(LABEL_HOST));
		for (size_t i = first; i < labels->count; i++) {
			if (!span_equal(label_key(labels->items[i]), key))
				continue;
			buffer_printf(sql, "%s%s", i == first ? " AND (" : " OR ",
				      is_host ? "equals(host, " : "has(labels, ");
			sql_put_text(sql, span_of_string(labels->items[i] +
							 (is_host ? key.size + 1 : 0)));
			buffer_put_text(sql, ")");
		}
		buffer_put_text(sql, ")");
	}
}

/* A trace's day is that of its end, so no earlier day has a part of the range. */
static void put_day_test(const struct store_query *query, struct buffer *sql)
{
	buffer_printf(sql, "day >= toDate(%u)", store_day(query->range.since_ns));
}

static void put_trace_tests(const struct store_query *query, struct buffer *sql)
{
	put_day_test(query, sql);
	if (query->range.until_ns)
		buffer_printf(sql, " AND start_ns < %" PRIu64, query->range.until_ns);
	if (query->range.since_ns || query->range.until_ns) {
		buffer_put_text(sql, " AND arrayExists(t -> ");
		query_put_span_test(query, sql);
		buffer_put_text(sql, ", span_times_ns)");
	}
	put_label_tests(query->labels, sql);
}

/* Each shard finds these for itself. */
static void put_push_test(const struct store_query *query, struct buffer *sql)
{
	buffer_put_text(sql, " AND push IN (SELECT min(push) FROM {db}.traces{local} WHERE ");
	put_trace_tests(query, sql);
	buffer_put_text(sql, " GROUP BY trace)");
}

/* FINAL leaves one of two equal rows, as when a proxy has repeated a request. */
void query_put_traces(const struct store_query *query, const char *array_join, struct buffer *sql)
{
	buffer_printf(sql, " FROM {db}.traces FINAL %s WHERE ", array_join);
	put_day_test(query, sql);
	if (query->range.until_ns)
		buffer_printf(sql, " AND start_ns < %" PRIu64, query->range.until_ns);
	put_push_test(query, sql);
}

void query_put_samples(const struct store_query *query, const char *array_join,
		       bool whatever_labels, struct buffer *sql)
{
	/* WHERE would test each item of the arrays, and PREWHERE tests each row. */
	buffer_printf(sql, " FROM {db}.samples %s %s ", array_join,
		      *array_join ? "PREWHERE" : "WHERE");
	put_day_test(query, sql);
	buffer_put_text(sql, " AND ");
	put_time_test(query, "time_ns", sql);
	put_push_test(query, sql);
	if (!query->labels->count)
		return;
	/* This changes no result, but lets the index skip the other hosts. */
	buffer_put_text(sql, " AND host IN (SELECT host FROM {db}.traces{local} WHERE ");
	put_trace_tests(query, sql);
	buffer_put_text(sql, ")");
	if (!whatever_labels)
		put_label_tests(query->labels, sql);
}
