/* The table of `pmrec report --sort type,field`, for the first event that samples instructions. */
#pragma once

#include "report/input/input.h"
#include "report/text/view_table.h"

/* It has no rows if hardly any sample has a type, as without debug information. */
MUST_CHECK struct error *types_tabulate(struct input *input, struct view_table *ret);
