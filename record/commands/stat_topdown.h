/* stat --topdown for people: the tree, what it means, and what to run next. */
#pragma once

#include "record/commands/stat_output.h"

/* Prints each tree of each place. */
MUST_CHECK struct error *topdown_text_put(const struct stat_printer *printer,
					  const struct results *results, double time);

/* Whether the level 1 of some tree is far from 100%. */
bool topdown_results_are_inconsistent(const struct results *results);
