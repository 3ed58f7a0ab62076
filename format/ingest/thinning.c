#include "format/ingest/thinning.h"

#include <math.h>

/* The classes of length end at 100 microseconds, at 1 ms, and where waits count as long. */
#define SHORTEST_CLASS_NS (NS_PER_MS / 10)

void thinning_deinit(struct thinning *thinning)
{
	vector_deinit(&thinning->strata);
	map_deinit(&thinning->indexes);
	vector_deinit(&thinning->held);
}

static uint64_t key_of(uint32_t thread_id, uint64_t wait_ns)
{
	return map_pair(thread_id, (wait_ns >= SHORTEST_CLASS_NS) + (wait_ns >= NS_PER_MS));
}

struct error *thinning_count(struct thinning *thinning, uint32_t thread_id, uint64_t wait_ns,
			     bool *ret_first)
{
	uint64_t *number = map_slot(&thinning->indexes, key_of(thread_id, wait_ns));
	TRY_ALLOC(number);
	*ret_first = *number == 0;
	if (*ret_first) {
		TRY_ALLOC(vector_add(&thinning->strata));
		*number = thinning->strata.count;
	}
	struct stratum *stratum = &thinning->strata.items[*number - 1];
	stratum->count++;
	stratum->total_ns += wait_ns;
	return NULL;
}

static struct stratum *stratum_of(const struct thinning *thinning, const struct trace_sample *row)
{
	uint64_t number = map_get(&thinning->indexes, key_of(row->thread, row->wait_ns));
	return &thinning->strata.items[number - 1];
}

struct error *thinning_hold(struct thinning *thinning, const struct trace_sample *row)
{
	TRY_ALLOC(vector_push(&thinning->held, *row));
	struct stratum *stratum = stratum_of(thinning, row);
	stratum->kept_count += row->wait_count != 0;
	stratum->estimated_count += row->wait_count;
	stratum->estimated_ns += (double)row->wait_count * (double)row->wait_ns;
	return NULL;
}

/* Takes a share out of what is left, but leaves at least 1 for each of the `others` to come. */
static uint64_t take_share(uint64_t *left, double *estimate_left, double estimate, uint64_t others)
{
	uint64_t share = *left;
	if (others) {
		share = (uint64_t)llround((double)*left * MIN(estimate / *estimate_left, 1));
		share = MAX(MIN(share, *left - others), 1);
	}
	*left -= share;
	*estimate_left -= estimate;
	return share;
}

static void weigh(struct stratum *stratum, struct trace_sample *row)
{
	double odds = row->wait_count;
	uint64_t others = stratum->kept_count ? --stratum->kept_count : 0;
	row->period = take_share(&stratum->total_ns, &stratum->estimated_ns,
				 odds * (double)row->wait_ns, others);
	row->wait_count =
		(uint32_t)take_share(&stratum->count, &stratum->estimated_count, odds, others);
	if (row->wait_count == 1 && row->period == row->wait_ns)
		row->wait_ns = row->wait_count = 0;
}

struct error *thinning_flush(struct thinning *thinning, weighted_row_taker *take, void *context)
{
	/*
	 * A stand-in is the first row of its stratum, so `kept_count` is still whole at its turn.
	 */
	vector_for_each(row, &thinning->held) {
		struct stratum *stratum = stratum_of(thinning, row);
		if (row->wait_count == 0 && stratum->kept_count)
			continue;
		weigh(stratum, row);
		TRY(take(context, row));
	}
	thinning->held.count = thinning->strata.count = 0;
	map_clear(&thinning->indexes);
	return NULL;
}
