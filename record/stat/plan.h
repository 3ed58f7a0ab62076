/*
 * What stat is to count and work out. Events come from -e, a config file and metric groups, and
 * each spelling becomes a measure: one line of the results, however many PMUs and CPUs serve it.
 * A measure that this machine cannot count stays in the plan, with the reason.
 */
#pragma once

#include "record/opening/negotiate.h"
#include "record/stat/metric_group.h"

#define NO_SPELLING UINT32_MAX

struct measure {
	/* As typed. */
	const char *name;
	/* Its events' number in the list, or NO_SPELLING if this machine lacks the name. */
	uint32_t spelling;
	/* The recipe that brought it in, or NULL. */
	const struct recipe *recipe;
	/* It came from the default group, so a brief word will do if it is missing. */
	bool by_default;
	/* Why one of its events cannot be counted, or NULL. */
	const char *refusal;
	/*
	 * It has no row: an earlier measure counts the same in another group, or it was not saved.
	 */
	bool is_hidden;

	/* The rest is set by plan_negotiate(). */
	const char *unit;
	bool supported;
	bool forced_user_only;
	bool snapshot;
	bool misses_core_type;
	/* See attr_is_blind(). */
	bool blind;
	bool is_context_switches;
	enum event_timer timer;
};

/* A recipe in use. */
struct planned_recipe {
	const struct recipe *recipe;
	/* The measure of each of its events. */
	const uint32_t *measures;
	bool by_default;
	/* In their place, where each metric has its own: by metric, and by the position of an
	 * input. */
	uint32_t *const *measures_by_input;
};

/* A zeroed plan is empty. It must not move. */
struct plan {
	struct event_list list;
	VECTOR(struct measure) measures;
	VECTOR(struct planned_recipe) recipes;
	VECTOR(struct metric_group) groups;
	/* For each spelling, its measure's index plus one, or 0. Set by plan_negotiate(). */
	u32_vector measures_by_spelling;
	struct arena storage;
};

void plan_deinit(struct plan *plan);
#define AUTO_PLAN AUTO(plan_deinit)

MUST_CHECK struct error *plan_add_events(struct plan *plan, const char *text);
MUST_CHECK struct error *plan_add_config(struct plan *plan, const char *path);
/* Adds the recipe that suits this machine best. `name` is as for group_search_load(). */
MUST_CHECK struct error *plan_add_group(struct plan *plan, const char *name, bool by_default);
/* Borrows one of a group's recipes. */
MUST_CHECK struct error *plan_add_recipe(struct plan *plan, const struct recipe *recipe,
					 bool by_default);

/* Finds out what the kernel accepts. Set the attrs' bits for the target first. */
MUST_CHECK struct error *plan_negotiate(struct plan *plan, struct event_scope scope);

/* The index of the measure that an event belongs to. False for a helper. */
bool plan_find_measure(const struct plan *plan, const struct event *event, size_t *ret);

/* What a count of the event is multiplied by, to be in its measure's unit. */
double plan_scale_of(const struct event *event);

/* How well a group's best recipe runs here. */
struct group_fit {
	const struct recipe *recipe;
	size_t usable_events;
};

/* Keeps the better of the two. Returns whether that has all its events, so the search can end. */
bool group_fit_offer(struct group_fit *best, struct group_fit fit);

/* Opens the events on trial, for the calling thread. */
MUST_CHECK struct error *plan_fit_group(const struct metric_group *group, struct group_fit *ret);
