/* stat --topdown for people: the tree, what it means, and what to run next. */
#pragma once

#include "record/commands/stat_output.h"

/* Prints each tree of each place. */
MUST_CHECK struct error *topdown_text_put(const struct stat_printer *printer,
					  const struct results *results, double time);

/* Repeated for each CPU or interval, what to run next would drown the trees. */
static inline bool topdown_text_gives_advice(const struct stat_printer *printer)
{
	return printer->format == STAT_TEXT && printer->breakdown == BREAKDOWN_NONE &&
	       !printer->has_intervals && !printer->has_regions;
}

/* Whether the level 1 of some tree is far from 100%. */
bool topdown_results_are_inconsistent(const struct results *results);
