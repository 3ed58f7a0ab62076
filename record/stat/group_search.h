/*
 * Finds metric groups by name: the user's NAME.ini in ~/.config/pmrec/groups, and then those of
 * record/stat/groups, which are built in.
 */
#pragma once

#include "record/stat/metric_group.h"

/* Appends every group's name, once. */
MUST_CHECK struct error *group_search_list(struct arena *storage, string_vector *ret);

/* Whether it is a group's name, or has the form of a path. */
MUST_CHECK struct error *group_search_has(const char *name, bool *ret);

/* Takes a name in any letter case, or a file's path. `ret` needs metric_group_deinit() anyway. */
MUST_CHECK struct error *group_search_load(const char *name, struct metric_group *ret);
