/* The part of warnings_collect() that is about stacks: cut, guessed, missing or broken ones. */
#pragma once

#include "report/aggregate/sums.h"
#include "report/warnings/list.h"

MUST_CHECK struct error *warn_of_stacks(struct warnings *warnings, const struct trace *trace,
					const struct trace_event *event,
					const struct event_sum *sum);

/* `samples` is how many the filter has kept, without the members of groups. */
MUST_CHECK struct error *warn_of_frame_pointers(struct warnings *warnings,
						const struct trace *trace, const struct sums *sums,
						uint64_t samples);
