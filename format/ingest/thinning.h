/*
 * When threads block very often, only a random few of the short waits get stacks, each at known
 * odds. Every wait is still timed. So the rows of the kept ones are held until the next flush, and
 * then share out the exact count and time of their thread's short waits, by odds times length.
 *
 * Waits of very different lengths are kept apart, in strata, so that a rare slow one is not
 * drowned by the noise of the many quick ones.
 */
#pragma once

#include "common/base/error.h"
#include "common/base/map.h"
#include "common/base/vector.h"
#include "format/trace/rows.h"

struct stratum {
	/* Of all its waits. */
	uint64_t count;
	uint64_t total_ns;
	/* What the held rows that are not written yet would stand for, by their odds alone. */
	double estimated_count;
	double estimated_ns;
	uint64_t kept_count;
};

/* A zeroed one is empty. It holds ids, so it must be flushed before an epoch ends. */
struct thinning {
	VECTOR(struct stratum) strata;
	/* Maps (thread id, class of length) to 1 + the index of its stratum. */
	struct map indexes;
	VECTOR(struct trace_sample) held;
};

void thinning_deinit(struct thinning *thinning);

/* Counts a short wait, kept or not. `ret_first` says that its stratum was empty. */
MUST_CHECK struct error *thinning_count(struct thinning *thinning, uint32_t thread_id,
					uint64_t wait_ns, bool *ret_first);
/*
 * Holds the row of a wait that was counted, with the odds in `wait_count`. With odds of 0 it is a
 * stand-in, mostly without a stack, which is used only if nothing in its stratum is kept.
 */
MUST_CHECK struct error *thinning_hold(struct thinning *thinning, const struct trace_sample *row);

typedef struct error *weighted_row_taker(void *context, const struct trace_sample *row);
/* Hands over the held rows with their final weights, and starts afresh. */
MUST_CHECK struct error *thinning_flush(struct thinning *thinning, weighted_row_taker *take,
					void *context);
