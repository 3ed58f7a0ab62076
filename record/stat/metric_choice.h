/*
 * From what -M and --topdown name to recipes. A name is a user's or a built-in metric group if
 * there is one, and otherwise one of the vendor's metrics or groups; "vendor:NAME" is always the
 * vendor's.
 */
#pragma once

#include "record/stat/metric_group.h"
#include "record/stat/metric_library.h"

/* Set what `source` needs, and leave the rest zeroed. It must not move. */
struct metric_choice {
	struct count_source source;
	/*
	 * The one of each group that suits the machine, and then the vendor's for each core type.
	 */
	VECTOR(const struct recipe *) recipes;
	/* What a user should know about the choice, worded as errors are. */
	string_vector warnings;

	VECTOR(struct metric_group) groups;
	struct metric_library library;
	string_vector vendor_words;
	struct arena storage;
};

void metric_choice_deinit(struct metric_choice *choice);
#define AUTO_METRIC_CHOICE AUTO(metric_choice_deinit)

/* Each item has names that are separated by commas. `topdown_level` is 0 for no tree. */
MUST_CHECK struct error *metric_choice_add(struct metric_choice *choice, const string_vector *lists,
					   unsigned int topdown_level);

/* Every metric that there is, for saved counts of which some will be complete. */
MUST_CHECK struct error *metric_choice_add_all(struct metric_choice *choice);

bool metric_choice_has_tree(const struct metric_choice *choice);
