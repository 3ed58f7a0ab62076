/* What the keys `type` and `field` rest on, and why they are unknown where they are. */
#pragma once

#include "report/aggregate/sums.h"
#include "report/warnings/list.h"

/* Adds nothing unless the sums are by SUM_BY_TYPE. They must have been resolved. */
MUST_CHECK struct error *warn_of_types(struct warnings *warnings, const struct input *input,
				       const struct sums *sums);
