/* The metric groups in `pmrec list`, each with whether it can run here. */
#pragma once

#include "common/cli/json.h"
#include "common/cli/terminal.h"
#include "record/stat/metric_group.h"

struct listed_group {
	const char *name;
	struct metric_group group;
	/* The recipe that would be used. NULL if the group's file is faulty. */
	const struct recipe *recipe;
	size_t usable_events;
	/* The group's description, or its file's fault. */
	const char *description;
};

struct group_listing {
	VECTOR(struct listed_group) groups;
	struct arena storage;
};

/* Tries the events of the groups that match, as in patterns_match(). Deinitialize it anyway. */
MUST_CHECK struct error *group_listing_init(struct group_listing *listing, char *const *patterns);
void group_listing_deinit(struct group_listing *listing);
#define AUTO_GROUP_LISTING AUTO(group_listing_deinit)

MUST_CHECK struct error *group_listing_print(const struct group_listing *listing,
					     const struct terminal *terminal);
/* Adds an object for each group to an array. */
void group_listing_put_json(const struct group_listing *listing, struct json_writer *json);
