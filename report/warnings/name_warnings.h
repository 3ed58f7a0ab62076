/* The part of doubts_collect() that is about names: missing, guessed or unverified ones. */
#pragma once

#include "report/warnings/warnings.h"

MUST_CHECK struct error *doubts_collect_names(struct doubts *doubts, struct input *input,
					      const struct sums *sums);
