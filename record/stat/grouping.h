/*
 * Packs events into groups, which the kernel schedules as a whole. A ratio of counts from one group
 * is exact even when groups take turns, since both saw the same stretches of the program. Whether a
 * group fits depends on rules that only the driver knows, so it is opened on trial.
 */
#pragma once

#include "record/grammar/event.h"

#define NO_GROUP UINT32_MAX

struct candidate {
	const char *spelling;
	/* Why it cannot be counted, or NULL. The rest is set only without one. */
	const char *refusal;
	/* Its events are those in the list with the same number as this, one for each core type. */
	const struct event *event;
};

/* A zeroed grouping is empty. Add the events, prepare it, and then place them. */
struct grouping {
	VECTOR(struct candidate) candidates;
	/* Each has indices of candidates. */
	VECTOR(u32_vector) groups;
	struct event_list list;
	bool has_watchdog;
};

void grouping_deinit(struct grouping *grouping);
#define AUTO_GROUPING AUTO(grouping_deinit)

/* Borrows the spelling. Equal ones are one candidate. */
MUST_CHECK struct error *grouping_add(struct grouping *grouping, const char *spelling,
				      uint32_t *ret);
/* Finds out which of them can be counted. */
MUST_CHECK struct error *grouping_prepare(struct grouping *grouping);

/* Finds, extends or starts a group that has all these candidates. NO_GROUP if they do not fit. */
MUST_CHECK struct error *grouping_place(struct grouping *grouping, const u32_vector *wanted,
					uint32_t *ret);

/* Whether it is one of Intel's top-down events, which can only be counted in a group. */
bool candidate_needs_leader(const struct candidate *candidate);

/* The candidate's position in a group, or the group's size if it is not there. */
size_t group_position(const u32_vector *group, uint32_t candidate);
