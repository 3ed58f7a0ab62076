/* What the keys of data, such as `type` and `symbol_daddr`, rest on, and why they are unknown where
 * they are. */
#pragma once

#include "report/aggregate/sums.h"
#include "report/warnings/list.h"

/* Adds nothing unless the sums are by such a key. They must have been resolved. */
MUST_CHECK struct error *warn_of_data(struct warnings *warnings, const struct input *input,
				      const struct sums *sums);
