/*
 * Every table that a trace has something to put in, besides the profile itself. The web page and
 * the terminal browser show this list, so a view that is added to it appears in both.
 */
#pragma once

#include "report/input/input.h"
#include "report/text/view_table.h"

/* It starts zeroed. */
struct view_tables {
	/* None is without rows. */
	VECTOR(struct view_table) all;
};

void view_tables_deinit(struct view_tables *tables);
#define AUTO_VIEW_TABLES AUTO(view_tables_deinit)

/* The input must have been loaded with its callers, and with its processes apart. */
MUST_CHECK struct error *view_tables_collect(struct input *input, struct view_tables *ret);
