/*
 * Plans a recipe so that the events of each formula are counted together where they fit. An event
 * may then be in several groups, and each metric uses the count from its own.
 */
#pragma once

#include "record/stat/plan.h"

/* Borrows the recipe. */
MUST_CHECK struct error *formula_plan_add(struct plan *plan, const struct recipe *recipe);
