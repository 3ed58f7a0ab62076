/*
 * How long the program stays in each function, measured in samples. If the sample before was mostly
 * in another function, so was much of what has been counted since.
 */
#pragma once

#include "report/input/input.h"

struct function_stay {
	uint64_t samples;
	/* Those whose thread had its previous sample in the same function. */
	uint64_t repeats;
};

typedef VECTOR(struct function_stay) function_stays;

/* By function id, over the samples of some events. Their frames must have been resolved. */
MUST_CHECK struct error *mixing_measure(const struct input *input, const u32_vector *events,
					function_stays *ret);

/* Whether the sample before was elsewhere for more than a quarter of them. */
static inline bool function_stay_is_short(const struct function_stay *stay)
{
	return 4 * stay->repeats < 3 * stay->samples;
}
