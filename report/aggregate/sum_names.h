/* The step after adding up: only the frames that some sum refers to are given names. */
#pragma once

#include "report/aggregate/sums.h"

/* Resolves every sum's sampled and charged frames, and with `callers` the rest of the stacks. */
MUST_CHECK struct error *sums_resolve(const struct sums *sums, struct input *input, bool callers,
				      enum name_detail detail);

/*
 * The place that bears a sum's own cost: the sampled instruction, or the origin of a wait or
 * an allocation. One gives it with its callers, the other with its line. The sums must have been
 * resolved.
 */
uint32_t sum_charged_stack(const struct input *input, const struct sum_key *sum);
const struct call *sum_charged_call(const struct input *input, const struct sum_key *sum);
