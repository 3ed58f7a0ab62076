/* report --metrics in any format, and its table for the page and the terminal browser. */
#pragma once

#include "report/metrics/metric_table.h"
#include "report/waits/views.h"

#define DEFAULT_METRIC_KEYS "dso,symbol"

/* With `children`, a row includes what it calls. */
MUST_CHECK struct error *metrics_view_print(const struct view_request *request, bool children);

/* By function. It stays empty if the trace has no metrics. */
MUST_CHECK struct error *metrics_tabulate(struct input *input, struct view_table *ret);
