/*
 * One event's sums as a table: a row for each combination of the sort keys' values, heaviest
 * first. It resolves the frames that it needs. A zeroed histogram is empty.
 */
#pragma once

#include "report/aggregate/sort_key.h"

struct histogram_options {
	struct selection selection;
	struct sort_keys keys;
	/* Also count each sample once for every row on its stack, and order the rows by that. */
	bool children;
	/* Inlined calls are functions of their own. */
	bool inlines;
	/* A wait's self time goes to its origin, as it always does in a table of source lines. */
	bool by_origin;
	/* Add the periods of the other events in the group that this event leads. */
	bool group;
	/* Remember which sums each row has of its own, for histogram_for_each_sum(). */
	bool lists_sums;
	/* Events that are the members whatever their group. With `children`, theirs are totals. */
	const u32_vector *members;
};

struct histogram_row {
	/* The text of each sort key. */
	const char *const *values;
	/* One of the places, and one of the threads, that were counted here. */
	struct call call;
	uint32_t thread;
	/* Self. */
	uint64_t samples;
	uint64_t period;
	uint64_t weight;
	/* With `children`, self and everything it called; otherwise the same as self. */
	uint64_t total_samples;
	uint64_t total_period;
	/* For the heap, of that total: the blocks, and the variance of its period. */
	uint64_t blocks;
	double variance;
	/* Self, for each of the histogram's `members`. */
	uint64_t *member_periods;
	uint64_t *member_samples;
	/* One more than the index of a sum, or 0. */
	uint32_t first_sum;
};

struct histogram {
	struct sort_keys keys;
	VECTOR(struct histogram_row) rows;
	/* Of the selection. */
	uint64_t samples;
	uint64_t period;
	/* Event ids. */
	u32_vector members;
	/* By the index of a sum, the next in its row, numbered as `first_sum` is. */
	u32_vector next_sums;
	struct arena storage;
};

MUST_CHECK struct error *histogram_init(struct histogram *histogram, struct input *input,
					const struct sums *sums,
					const struct histogram_options *options);
void histogram_deinit(struct histogram *histogram);
#define AUTO_HISTOGRAM AUTO(histogram_deinit)

/* For sorting rows by the text of their keys. */
int histogram_compare_values(const void *left, const void *right);

static inline const struct sum *histogram_sum(const struct sums *sums, uint32_t number)
{
	return number ? &sums->all.items[number - 1] : NULL;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `item` is the name being declared
#define histogram_for_each_sum(item, histogram, row, sums)                         \
	for (const struct sum *item = histogram_sum(sums, (row)->first_sum); item; \
	     item = histogram_sum(sums, (histogram)->next_sums.items[item - (sums)->all.items]))
// NOLINTEND(bugprone-macro-parentheses)
