/* Looks through a trace and its samples for everything that belongs in the list of warnings. */
#pragma once

#include "report/aggregate/sums.h"
#include "report/warnings/list.h"

/*
 * Call it after the view has resolved its frames, so that missing debug files are known. With
 * NULL for `sums`, it adds the samples up itself.
 */
MUST_CHECK struct error *warnings_collect(struct warnings *warnings, struct input *input,
					  const struct sums *sums);
/* Just those that the trace states itself: notices, losses and damage. */
MUST_CHECK struct error *warnings_collect_recorded(struct warnings *warnings,
						   const struct trace *trace);
/* Just those about values that match nothing, or a filter that has kept nothing. */
MUST_CHECK struct error *warnings_collect_filter(struct warnings *warnings,
						 const struct input *input, bool kept_any);

/* warnings_collect() and then warnings_print(). */
MUST_CHECK struct error *warnings_collect_and_print(struct input *input, const struct sums *sums);
