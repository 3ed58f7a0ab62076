/*
 * Counts durations and gives their percentiles, in bounded memory. A duration falls into a bucket
 * that is at most a 64th of it wide, and only buckets that are used take room: some hundreds for
 * real data, and fewer than 4,000 for any. The count, total and longest are exact.
 * A zeroed distribution is empty.
 */
#pragma once

#include "common/base/error.h"
#include "common/base/vector.h"

struct duration_bucket {
	/* The shortest duration that falls in it. */
	uint64_t floor_ns;
	uint64_t count;
	double mean_ns;
};

struct distribution {
	uint64_t count;
	uint64_t total_ns;
	uint64_t max_ns;
	/* Shortest first. */
	VECTOR(struct duration_bucket) buckets;
};

void distribution_deinit(struct distribution *distribution);

/*
 * Adds one duration that was measured and stands for `count`, which took `total_ns` together.
 * Unless the data was thinned, that is 1 and the duration itself.
 */
MUST_CHECK struct error *distribution_add(struct distribution *distribution, uint64_t duration_ns,
					  uint64_t count, uint64_t total_ns);
MUST_CHECK struct error *distribution_merge(struct distribution *distribution,
					    const struct distribution *other);

/* The shortest duration that `percent` of them do not exceed. 0 if there are none. */
uint64_t distribution_percentile(const struct distribution *distribution, unsigned int percent);
