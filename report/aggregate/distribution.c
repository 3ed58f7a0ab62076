#include "report/aggregate/distribution.h"

/* Durations that agree in this many leading bits share a bucket. */
#define SIGNIFICANT_BITS 7

void distribution_deinit(struct distribution *distribution)
{
	vector_deinit(&distribution->buckets);
	*distribution = (struct distribution){ 0 };
}

static uint64_t bucket_floor(uint64_t duration_ns)
{
	int dropped_bits = 64 - __builtin_clzll(duration_ns | 1) - SIGNIFICANT_BITS;
	return dropped_bits > 0 ? duration_ns >> dropped_bits << dropped_bits : duration_ns;
}

static struct error *add_to_bucket(struct distribution *distribution, struct duration_bucket added)
{
	size_t end = vector_upper_bound(&distribution->buckets, floor_ns, added.floor_ns);
	if (!end || distribution->buckets.items[end - 1].floor_ns != added.floor_ns) {
		TRY_ALLOC(vector_splice(&distribution->buckets, end, 0, 1));
		distribution->buckets.items[end] = added;
		return NULL;
	}
	struct duration_bucket *bucket = &distribution->buckets.items[end - 1];
	double weight = (double)added.count / ((double)bucket->count + (double)added.count);
	bucket->mean_ns += (added.mean_ns - bucket->mean_ns) * weight;
	bucket->count += added.count;
	return NULL;
}

struct error *distribution_add(struct distribution *distribution, uint64_t duration_ns,
			       uint64_t count, uint64_t total_ns)
{
	if (!count)
		return NULL;
	distribution->count += count;
	distribution->total_ns += total_ns;
	distribution->max_ns = MAX(distribution->max_ns, duration_ns);
	return add_to_bucket(distribution, (struct duration_bucket){ bucket_floor(duration_ns),
								     count, (double)duration_ns });
}

struct error *distribution_merge(struct distribution *distribution,
				 const struct distribution *other)
{
	distribution->count += other->count;
	distribution->total_ns += other->total_ns;
	distribution->max_ns = MAX(distribution->max_ns, other->max_ns);
	vector_for_each(bucket, &other->buckets)
		TRY(add_to_bucket(distribution, *bucket));
	return NULL;
}

uint64_t distribution_percentile(const struct distribution *distribution, unsigned int percent)
{
	uint64_t count = distribution->count, passed = 0;
	uint64_t rank = count / 100 * percent + (count % 100 * percent + 99) / 100;
	vector_for_each(bucket, &distribution->buckets) {
		passed += bucket->count;
		if (passed >= rank && rank < count &&
		    bucket->mean_ns < (double)distribution->max_ns)
			return (uint64_t)bucket->mean_ns;
		if (passed >= rank)
			break;
	}
	return distribution->max_ns;
}
