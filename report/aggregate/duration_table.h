/*
 * Durations, such as those of waits, as a table: for each combination of the sort keys' values,
 * how many there were, their total and their percentiles. Like sums, they are first added up by
 * their ids, so memory follows the distinct keys and not the number of durations.
 *
 *	AUTO_DURATION_TABLE struct duration_table table = { .keys = keys, .sums.slices = slices };
 *	TRY(duration_table_add(&table, &key, &duration));
 *	TRY(duration_table_finish(&table, input));
 */
#pragma once

#include "report/aggregate/distribution.h"
#include "report/aggregate/sort_key.h"

/* More would let one row, such as a server's idle loop, fill a list of the longest. */
#define LONGEST_PER_ROW 3

struct duration {
	uint32_t thread;
	/* It lasted longer than the trace, or --time, covers. */
	bool is_partial;
	/* It is counted, but its length is not known. */
	bool is_untimed;
	uint64_t start_ns;
	uint64_t length_ns;
	/* As for distribution_add(). */
	uint64_t count;
	uint64_t total_ns;
};

struct duration_row {
	/* The text of each sort key, and then NULL. */
	const char *values[MAX_SORT_KEYS + 1];
	struct distribution distribution;
	/* How many more there were, whose length is not known. */
	uint64_t untimed;
	/* Longest first. Those that are unused have no length. */
	struct duration longest[LONGEST_PER_ROW];
};

typedef VECTOR(struct duration_row) duration_row_vector;

struct duration_table {
	struct sort_keys keys;
	/* Once finished, largest total first; or in order of time, if that is the first key. */
	duration_row_vector rows;
	uint64_t count;
	uint64_t total_ns;

	/* The distinct keys, and a row without values for each. */
	struct sums sums;
	struct intern_table sum_keys;
	duration_row_vector parts;
	struct intern_table values;
};

void duration_table_deinit(struct duration_table *table);
#define AUTO_DURATION_TABLE AUTO(duration_table_deinit)

MUST_CHECK struct error *duration_table_add(struct duration_table *table, const struct sum_key *key,
					    const struct duration *duration);
/* Names the keys and makes the rows. A place in the code is the one that the sum is charged to. */
MUST_CHECK struct error *duration_table_finish(struct duration_table *table, struct input *input);
