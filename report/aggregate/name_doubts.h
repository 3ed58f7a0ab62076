/* The part of doubts_collect() that is about names: missing, guessed or unverified ones. */
#pragma once

#include "report/aggregate/doubts.h"

/* What is rarer than this, and shows plainly in the rows anyway, gets no warning. */
#define NOTABLE_PERCENT 1.0

MUST_CHECK struct error *doubts_collect_names(struct doubts *doubts, struct input *input,
					      const struct sums *sums);
