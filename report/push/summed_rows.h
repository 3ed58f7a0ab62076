/*
 * The rows of a store's table `samples`. One has the sums of an event in a span of time, for the
 * threads of one process that share a name, labels and a region, as arrays by stack.
 */
#pragma once

#include "report/push/dictionaries.h"

/* What all the rows of one push have in common. */
struct push_key {
	uint16_t day;
	const char *host;
	uint64_t trace;
	/* Random, so that the rows of a push that failed are never taken for another's. */
	uint64_t push;
	/* The recording's labels, with those that were given for the push. */
	struct span labels;
	/* Since 1970, the middle of each span. */
	u64_vector span_times_ns;
};

#define PUSH_KEY_COLUMNS "day, host, trace, push"
void push_key_put(const struct push_key *key, struct buffer *out);

/* Appends a list of labels.h as an array. */
void push_put_labels(struct span labels, struct buffer *out);
/* Appends the labels that hold for a thread's samples, as such a list. */
void push_flatten_labels(const struct push_key *key, struct span thread_labels, struct buffer *out);

/* The sums are by region and by slice, which is the span. Counts the rows of each span. */
MUST_CHECK struct error *summed_rows_send(struct store *store, const struct push_key *key,
					  const struct sums *sums,
					  const struct dictionaries *dictionaries,
					  u32_vector *ret_counts);
