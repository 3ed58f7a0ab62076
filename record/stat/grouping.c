#include "record/stat/grouping.h"

#include <errno.h>
#include <strings.h>

#include "record/opening/negotiate.h"
#include "record/opening/trial.h"

/* More than any PMU has counters. */
#define GROUP_SIZE_LIMIT 48

void grouping_deinit(struct grouping *grouping)
{
	vector_for_each(group, &grouping->groups)
		vector_deinit(group);
	vector_deinit(&grouping->groups);
	vector_deinit(&grouping->candidates);
	event_list_deinit(&grouping->list);
}

struct error *grouping_add(struct grouping *grouping, const char *spelling, uint32_t *ret)
{
	for (*ret = 0; *ret < grouping->candidates.count; ++*ret) {
		if (strcasecmp(grouping->candidates.items[*ret].spelling, spelling) == 0)
			return NULL;
	}
	struct event_list *list = &grouping->list;
	struct candidate candidate = { .spelling = spelling };
	size_t first = list->events.count;
	uint32_t number = list->spelling_count;
	AUTO_DESTROY(error) struct error *err = event_list_parse(list, spelling);
	if (!err && list->spelling_count != number + 1) {
		list->events.count = first;
		err = error_new("'%s' is several events", spelling);
	}
	if (error_is_shortage(err))
		return take_ptr(&err);
	if (err)
		TRY_ALLOC(candidate.refusal = arena_strdup(&list->storage, err->message));
	else
		candidate.event = list->events.items[first];
	TRY_ALLOC(vector_push(&grouping->candidates, candidate));
	return NULL;
}

struct error *grouping_prepare(struct grouping *grouping)
{
	struct event_list *list = &grouping->list;
	TRY(event_list_negotiate(
		list, &(struct negotiate_options){ NEGOTIATE_COUNTING, .scope = SCOPE_SELF }));
	grouping->has_watchdog = machine_setting("nmi_watchdog") > 0;
	vector_for_each(candidate, &grouping->candidates) {
		if (candidate->refusal)
			continue;
		/* One core type is enough. */
		vector_for_each(event, &list->events) {
			if ((*event)->spelling == candidate->event->spelling &&
			    !(*event)->unsupported)
				candidate->event = *event;
		}
		candidate->refusal = candidate->event->unsupported;
	}
	return NULL;
}

bool candidate_needs_leader(const struct candidate *candidate)
{
	return !event_is_leader(candidate->event);
}

size_t group_position(const u32_vector *group, uint32_t candidate)
{
	size_t position = 0;
	while (position < group->count && group->items[position] != candidate)
		position++;
	return position;
}

/* A group that is open on trial. */
struct trial_group {
	int fds[GROUP_SIZE_LIMIT + 2];
	size_t count;
	int errnum;
};

static void trial_group_deinit(struct trial_group *trial)
{
	while (trial->count)
		close(trial->fds[--trial->count]);
}

static void trial_group_add(struct trial_group *trial, const struct perf_attr *attr)
{
	int fd = trial->errnum ? -1
			       : trial_open(attr, SCOPE_SELF, trial->count ? trial->fds[0] : -1);
	if (fd >= 0)
		trial->fds[trial->count++] = fd;
	else
		trial->errnum = trial->errnum ?: errno;
}

/* NULL if that PMU does not count it. */
static const struct event *event_on(const struct grouping *grouping, uint32_t candidate,
				    const struct pmu *pmu)
{
	vector_for_each(event, &grouping->list.events) {
		if ((*event)->spelling == grouping->candidates.items[candidate].event->spelling &&
		    (*event)->pmu == pmu && !(*event)->unsupported)
			return *event;
	}
	return NULL;
}

/* The driver checks a group against an idle PMU, so cycles stand in for the NMI watchdog. */
static void add_watchdog(struct trial_group *trial, const struct pmu *pmu)
{
	struct perf_attr attr = trial_plain_attr();
	attr.type = PERF_TYPE_HARDWARE;
	attr.config = PERF_COUNT_HW_CPU_CYCLES |
		      (pmu->set->core_count > 1 ? (uint64_t)pmu->type << 32 : 0);
	if (!trial_errno(&attr, SCOPE_SELF, -1))
		trial_group_add(trial, &attr);
}

static struct error *fits_on(const struct grouping *grouping, const u32_vector *group,
			     const struct pmu *pmu, bool *ret)
{
	AUTO(trial_group_deinit) struct trial_group trial = { .count = 0 };
	const struct event *leader = NULL;
	vector_for_each(candidate, group) {
		const struct event *event = event_on(grouping, *candidate, pmu);
		leader = event && !event_is_leader(event) ? event->leader : leader;
	}
	if (leader)
		trial_group_add(&trial, &leader->attr);
	vector_for_each(candidate, group) {
		const struct event *event = event_on(grouping, *candidate, pmu);
		if (event && !(leader && event->attr.type == leader->attr.type &&
			       event->attr.config == leader->attr.config))
			trial_group_add(&trial, &event->attr);
	}
	if (grouping->has_watchdog && trial.count > 1)
		add_watchdog(&trial, pmu);
	if (errno_is_shortage(trial.errnum))
		return error_with_code(trial.errnum, "cannot try a group of events: %s",
				       strerror(trial.errnum));
	*ret = !trial.errnum;
	return NULL;
}

/* Events that name different core types never count at the same time. */
static bool share_core_types(const struct grouping *grouping, const u32_vector *group)
{
	const struct pmu *named = NULL;
	bool has_any_type = false;
	vector_for_each(candidate, group) {
		const struct event *event = grouping->candidates.items[*candidate].event;
		if (!event_is_on_core_pmu(event))
			continue;
		if (!event_misses_core_type(&grouping->list, event))
			has_any_type = true;
		else if (named && named != event->pmu)
			return false;
		else
			named = event->pmu;
	}
	return !(named && has_any_type);
}

static struct error *fits(const struct grouping *grouping, const u32_vector *group, bool *ret)
{
	*ret = group->count <= GROUP_SIZE_LIMIT;
	vector_for_each(pmu, &grouping->list.pmus.pmus) {
		if (*ret && (*pmu)->is_core)
			TRY(fits_on(grouping, group, *pmu, ret));
	}
	return NULL;
}

static size_t count_missing(const u32_vector *group, const u32_vector *wanted)
{
	size_t missing = 0;
	vector_for_each(candidate, wanted)
		missing += group_position(group, *candidate) == group->count;
	return missing;
}

static struct error *try_to_extend(struct grouping *grouping, u32_vector *group,
				   const u32_vector *wanted, bool *ret)
{
	size_t before = group->count;
	vector_for_each(candidate, wanted) {
		if (group_position(group, *candidate) == group->count)
			TRY_ALLOC(vector_push(group, *candidate));
	}
	*ret = !before || share_core_types(grouping, group);
	if (*ret)
		TRY(fits(grouping, group, ret));
	group->count = *ret ? group->count : before;
	return NULL;
}

struct error *grouping_place(struct grouping *grouping, const u32_vector *wanted, uint32_t *ret)
{
	/* The group that lacks the fewest is tried first, and an empty one last. */
	size_t existing = grouping->groups.count;
	TRY_ALLOC(vector_add(&grouping->groups));
	bool placed = false;
	for (size_t missing = 0; missing <= wanted->count && !placed; missing++) {
		for (size_t i = 0; i <= existing && !placed; i++) {
			u32_vector *group = &grouping->groups.items[i];
			if (count_missing(group, wanted) != missing)
				continue;
			*ret = i;
			placed = !missing;
			if (!placed)
				TRY(try_to_extend(grouping, group, wanted, &placed));
		}
	}
	if (!vector_last(&grouping->groups)->count) {
		vector_deinit(vector_last(&grouping->groups));
		grouping->groups.count--;
	}
	*ret = placed ? *ret : NO_GROUP;
	return NULL;
}
