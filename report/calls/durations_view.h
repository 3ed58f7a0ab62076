/* report --durations: how often each function was called and how long it took, by any sort keys. */
#pragma once

#include "report/waits/views.h"

#define DEFAULT_CALL_KEYS "dso,symbol"

/* The input must have been opened with hardware_trace_want_calls(). */
MUST_CHECK struct error *durations_view_print(const struct view_request *request);

/*
 * The same table as data, for an input that was opened for another view: it decodes the files once
 * more. It has no rows if that cannot be done, or would take long.
 */
MUST_CHECK struct error *durations_tabulate(struct input *input, struct view_table *ret);
