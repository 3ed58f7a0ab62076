/* How large the heap was over time, as data for a timeline to draw. */
#pragma once

#include "report/aggregate/sums.h"

/*
 * Replaces `ret` with the most bytes that were live at any moment of each slice, in the threads
 * and regions that the filter keeps. It is left empty for a trace without a heap profile.
 * The slices must have their true `count`.
 */
MUST_CHECK struct error *live_bytes_by_slice(const struct input *input,
					     const struct time_slices *slices, u64_vector *ret);
