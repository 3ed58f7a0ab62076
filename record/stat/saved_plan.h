/* A plan whose measures are looked up among saved counts, so that no event is parsed or opened. */
#pragma once

#include "record/stat/results.h"
#include "record/stat/saved_counts.h"

/* The group's recipe of which the counts have every event, or else the most. */
MUST_CHECK struct error *saved_plan_fit_group(const struct metric_group *group,
					      const struct saved_counts *counts,
					      struct group_fit *ret);

/* Each borrows its arguments. `by_default` leaves out what the counts lack. */
MUST_CHECK struct error *saved_plan_add_all_events(struct plan *plan,
						   const struct saved_counts *counts);
MUST_CHECK struct error *saved_plan_add_recipe(struct plan *plan, const struct saved_counts *counts,
					       const struct recipe *recipe, bool by_default);

/* Makes the counts one closed run. */
MUST_CHECK struct error *saved_plan_read(const struct saved_counts *counts,
					 struct results *results);
