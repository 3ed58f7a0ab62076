/*
 * Checks that the samples of a timer or of cycles account for the CPU time that the target used. If
 * they do not, the shares are of a part only, and a warning says how much is missing and why.
 */
#pragma once

#include <sys/resource.h>

#include "record/recorder/totals.h"

/* What had been counted when the present trace began. It starts zeroed. */
struct coverage {
	event_totals totals;
	/* The sum of the samples' periods, by the event's index. */
	VECTOR(uint64_t) periods;
	struct ingest_progress progress;
	/* How many warnings there have been. */
	size_t warnings;
};

void coverage_deinit(struct coverage *coverage);

/*
 * Judges the time since the last call, and adds its warnings to `out`. `usage` is NULL unless the
 * command was recorded from its start to its end.
 */
MUST_CHECK struct error *coverage_check(struct coverage *coverage,
					const struct recording *recording,
					const event_totals *totals, const struct rusage *usage,
					const struct ingest *ingest, struct metadata *out);

/*
 * Warns if the kernel took its events away for most of a command's run, whatever those events are.
 * Call it after the last coverage_check(); it repeats nothing that that has said.
 */
MUST_CHECK struct error *coverage_check_followed(const struct coverage *coverage,
						 const struct recording *recording,
						 const struct rusage *usage, struct metadata *out);

static inline uint64_t timeval_ns(struct timeval time)
{
	return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_usec * (NS_PER_MS / 1000);
}
