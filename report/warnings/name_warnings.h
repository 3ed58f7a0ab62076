/* The part of warnings_collect() that is about names: missing, guessed or unverified ones. */
#pragma once

#include "report/aggregate/sums.h"
#include "report/warnings/list.h"

MUST_CHECK struct error *warnings_collect_names(struct warnings *warnings, struct input *input,
						const struct sums *sums);
