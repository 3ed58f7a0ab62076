/*
 * What a reader asks of a store, and the conditions that say so in SQL. A span counts if its middle
 * lies in the range of time. Of several pushes of one trace, that with the lowest number counts.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/vector.h"

/* Times are since 1970. The range includes its start and not its end, which is 0 if it has none. */
struct wall_range {
	uint64_t since_ns;
	uint64_t until_ns;
};

struct store_query {
	/* KEY=VALUE, as for labels_match(). */
	const string_vector *labels;
	struct wall_range range;
	/* What tells sums apart, besides the event, the thread's name, the region and the stack. */
	string_vector label_keys;
	bool by_process;
	/* 0 for no steps of time. */
	uint64_t step_ns;
};

/* Appends "FROM ... WHERE ..." for the traces that count, perhaps with an ARRAY JOIN between. */
void query_put_traces(const struct store_query *query, const char *array_join, struct buffer *sql);

/*
 * The same for their samples. With `whatever_labels`, it also keeps those of a trace's threads that
 * lack the labels.
 */
void query_put_samples(const struct store_query *query, const char *array_join,
		       bool whatever_labels, struct buffer *sql);

/* Appends a condition on the time `t` of a span. */
void query_put_span_test(const struct store_query *query, struct buffer *sql);

/* Appends an expression for a row's whole label of one key, which is empty if it has none. */
void query_put_label(struct span key, struct buffer *sql);
