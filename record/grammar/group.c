#include "record/grammar/group.h"

typedef VECTOR(struct event *) event_vector;

/* Whether the event belongs to one of several PMUs that cannot share a group. */
static bool needs_own_group(const struct event *event)
{
	const struct pmu *pmu = event->pmu;
	return pmu && (pmu->system_wide || (pmu->is_core && pmu->set->core_count > 1));
}

/* `previous` stands at `index` - 1 in the group. An overflow of either restarts the other. */
static struct error *link_by_ratio(struct event *previous, struct event *event, size_t index)
{
	if (!previous || previous->pmu != event->pmu)
		return error_usage("%s: ratio-to-prev needs an event of the same PMU before it in "
				   "a group, as in {A,B/ratio-to-prev=0.5/}",
				   event->name);
	const struct pmu_format *mask = event->pmu ? pmu_find_format(event->pmu, "acr_mask") : NULL;
	if (!mask)
		return error_usage("%s: ratio-to-prev needs auto counter reload, and %s has no "
				   "acr_mask term",
				   event->name, event->pmu_name);
	if (pmu_format_get(mask, &previous->attr) || pmu_format_get(mask, &event->attr))
		return error_usage("%s: ratio-to-prev sets acr_mask on this event and the one "
				   "before it, so neither may have one already",
				   event->name);
	if (index >= 64 || !pmu_format_set(mask, BIT(index), &previous->attr) ||
	    !pmu_format_set(mask, BIT(index) | BIT(index - 1), &event->attr))
		return error_usage("%s is too far into its group for acr_mask", event->name);
	bool has_rate = previous->rate == EVENT_RATE_OWN || event->rate == EVENT_RATE_OWN;
	return has_rate ? event_apply_ratio(previous, event) : NULL;
}

static struct error *join(struct event *const *members, size_t count)
{
	struct event *leader = members[0];
	for (size_t i = 1; i < count; i++) {
		if (!leader->cpus.count)
			leader->cpus = members[i]->cpus;
		leader->system_wide |= members[i]->system_wide;
	}
	for (size_t i = 0; i < count; i++) {
		struct event *event = members[i];
		event->leader = leader;
		event->cpus = leader->cpus;
		event->system_wide = leader->system_wide;
		/* The kernel takes these from the leader, for the whole group. */
		if (i > 0) {
			leader->attr.pinned |= event->attr.pinned;
			leader->attr.exclusive |= event->attr.exclusive;
			event->attr.pinned = event->attr.exclusive = 0;
		}
		if (event->ratio_to_previous)
			TRY(link_by_ratio(i ? members[i - 1] : NULL, event, i));
	}
	return NULL;
}

static struct error *add_copy(struct event_list *list, const struct event *original,
			      const struct pmu *pmu, bool name_the_pmu)
{
	uint32_t spelling_count = list->spelling_count;
	struct event *copy;
	TRY(event_list_add(list, "", &copy));
	list->spelling_count = spelling_count;
	*copy = *original;
	if (name_the_pmu) {
		copy->stem = NULL;
		TRY_ALLOC(copy->name =
				  arena_printf(&list->storage, "%s [%s]", copy->name, pmu->name));
	}
	return NULL;
}

/*
 * Events of other PMUs, such as software ones, join every core type's group: a task is on one
 * type at a time, so their parts add up. With uncore instances they would be counted over again.
 */
static struct error *add_group_on(struct event_list *list, const event_vector *spelled,
				  const pmu_vector *pmus, size_t index)
{
	const struct pmu *pmu = pmus->items[index];
	bool takes_others = index == 0 || (pmu->is_core && pmus->items[0]->is_core);
	size_t first = list->events.count;
	vector_for_each(event, spelled) {
		if ((*event)->pmu == pmu)
			TRY(add_copy(list, *event, pmu, false));
		else if (!needs_own_group(*event) && takes_others)
			TRY(add_copy(list, *event, pmu, pmu->is_core));
	}
	return join(list->events.items + first, list->events.count - first);
}

struct error *event_list_form_groups(struct event_list *list, size_t first)
{
	AUTO_VECTOR event_vector spelled = { 0 };
	AUTO_VECTOR pmu_vector pmus = { 0 };
	for (size_t i = first; i < list->events.count; i++) {
		struct event *event = list->events.items[i];
		TRY_ALLOC(vector_push(&spelled, event));
		bool is_new = needs_own_group(event);
		vector_for_each(pmu, &pmus)
			is_new &= *pmu != event->pmu;
		if (is_new)
			TRY_ALLOC(vector_push(&pmus, event->pmu));
	}
	if (pmus.count <= 1)
		return join(spelled.items, spelled.count);
	list->events.count = first;
	for (size_t i = 0; i < pmus.count; i++)
		TRY(add_group_on(list, &spelled, &pmus, i));
	return NULL;
}
