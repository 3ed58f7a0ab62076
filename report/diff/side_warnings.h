/* Why two sides may not be comparable. `inputs` and `sums` have an item for each side. */
#pragma once

#include "report/diff/diff_rows.h"
#include "report/warnings/warnings.h"

/* A warning that only one side has says which. */
MUST_CHECK struct error *warnings_collect_sides(struct warnings *warnings,
						struct input *const *inputs,
						const struct sums *sums);

/* A run that crashed or was stopped has done less work. A perf.data file does not tell. */
MUST_CHECK struct error *warn_of_endings(struct warnings *warnings, struct input *const *inputs);
