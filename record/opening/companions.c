#include "record/opening/companions.h"

#include "record/pmu/generic.h"

/* Top-down's pseudo-encodings all have event 0. The metrics start at umask 0x80. */
#define TOPDOWN_METRIC_MASK 0xf0ff
#define TOPDOWN_METRIC 0x8000

struct companion {
	/* A PMU that needs it lists it in sysfs. */
	const char *name;
	uint64_t config;
};

static const struct companion slots = { "slots", 0x0400 };
static const struct companion load_aux = { "mem-loads-aux", 0x8203 };

static bool pmu_offers(const struct event *event, const struct companion *companion)
{
	return event->pmu && event->pmu->is_core && !attr_is_generic_hardware(&event->attr) &&
	       pmu_find_event_name(event->pmu, companion->name);
}

static bool is_companion(const struct event *event, const struct companion *companion)
{
	return event->attr.config == companion->config && pmu_offers(event, companion);
}

static bool is_topdown_metric(const struct event *event)
{
	return (event->attr.config & TOPDOWN_METRIC_MASK) == TOPDOWN_METRIC &&
	       pmu_offers(event, &slots);
}

void attr_take_leader_bits(struct perf_attr *attr, const struct perf_attr *leader)
{
	attr->disabled = leader->disabled;
	attr->enable_on_exec = leader->enable_on_exec;
	attr->pinned = leader->pinned;
	attr->exclusive = leader->exclusive;
}

/* Appends a companion that counts beside `needy`, and never samples. */
static struct error *add_helper(struct event_list *list, const struct event *needy,
				const struct companion *companion)
{
	struct event *helper;
	TRY(event_list_add(list, companion->name, &helper));
	helper->pmu = needy->pmu;
	helper->pmu_name = needy->pmu_name;
	helper->cpus = needy->cpus;
	helper->has_privilege_modifier = needy->has_privilege_modifier;
	helper->helper = true;
	helper->attr = needy->attr;
	helper->attr.config = companion->config;
	helper->attr.config1 = helper->attr.sample_period = 0;
	helper->attr.freq = helper->attr.precise_ip = helper->attr.aux_output = 0;
	helper->requested = helper->attr;
	return NULL;
}

/* Makes the companion the event at `place` in the group that starts at `first`. */
static struct error *put_at(struct event_list *list, size_t first, size_t place,
			    const struct event *needy, const struct companion *companion)
{
	size_t end = first + event_list_group_size(list, first), found = place;
	while (found < end && !is_companion(list->events.items[found], companion))
		found++;
	if (found == end) {
		TRY(add_helper(list, needy, companion));
		found = list->events.count - 1;
		end++;
	}
	struct event **events = list->events.items;
	struct event *moved = events[found];
	const struct perf_attr former_leader = events[first]->attr;
	memmove(events + place + 1, events + place, (found - place) * sizeof(*events));
	events[place] = moved;
	for (size_t i = first; i < end; i++) {
		events[i]->leader = events[first];
		attr_take_leader_bits(&events[i]->attr,
				      i == first ? &former_leader : &(struct perf_attr){ 0 });
	}
	return NULL;
}

struct error *companions_add_slots(struct event_list *list, size_t first)
{
	size_t end = first + event_list_group_size(list, first);
	for (size_t i = first; i < end; i++) {
		if (is_topdown_metric(list->events.items[i]))
			return put_at(list, first, first, list->events.items[i], &slots);
	}
	return NULL;
}

bool companions_lack_load_aux(const struct event_list *list, size_t first, size_t index)
{
	for (size_t i = first; i <= index; i++) {
		if (is_companion(list->events.items[i], &load_aux))
			return false;
	}
	return pmu_offers(list->events.items[index], &load_aux);
}

struct error *companions_add_load_aux(struct event_list *list, size_t first, size_t index)
{
	const struct event *leader = list->events.items[first];
	bool must_lead = leader->has_aux || is_companion(leader, &slots);
	return put_at(list, first, first + must_lead, list->events.items[index], &load_aux);
}

const struct event *companions_find_sampler(const struct event_list *list, size_t first)
{
	size_t end = first + event_list_group_size(list, first);
	for (size_t i = first; i < end; i++) {
		const struct event *event = list->events.items[i];
		if (!event->has_aux && !is_companion(event, &slots) &&
		    !is_companion(event, &load_aux) && !is_topdown_metric(event))
			return event;
	}
	return list->events.items[first];
}
