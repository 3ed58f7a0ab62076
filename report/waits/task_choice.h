/*
 * How the filters apply to threads and processes. --comm, --pid and --tid choose by the last name
 * and the numbers, and --time cuts the times. The other filters describe samples, so they choose
 * the threads that have such a sample.
 */
#pragma once

#include "report/waits/task_timeline.h"
#include "report/warnings/warnings.h"

/* Replaces `ret` with whether each task of a finished walk is chosen. */
MUST_CHECK struct error *tasks_choose(const struct task_timeline *timeline, bool_vector *ret);

/* The warnings of the recording, and those about filters that chose nothing. */
MUST_CHECK struct error *tasks_collect_warnings(const struct task_timeline *timeline,
						bool chose_any, struct warnings *ret);
