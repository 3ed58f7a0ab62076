/* report --sharing, and the same table as data for the page and the terminal browser. */
#pragma once

#include "report/waits/views.h"

MUST_CHECK struct error *sharing_view_print(const struct view_request *request);

/* It has no rows if no line is contended. */
MUST_CHECK struct error *sharing_tabulate(struct input *input, struct view_table *ret);
