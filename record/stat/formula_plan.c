#include "record/stat/formula_plan.h"

#include "record/names/vendor_metrics.h"
#include "record/stat/grouping.h"

struct planner {
	struct plan *plan;
	const struct recipe *recipe;
	/* Its candidates are the recipe's events. */
	struct grouping grouping;
	/* By metric, the group that has all its core events, or NO_GROUP. */
	u32_vector groups_by_metric;
	/* By group, the measure of its first member. The others follow. */
	u32_vector first_measures;
	/* By event, one more than the index of its first measure. */
	u32_vector measures_by_event;
};

static void planner_deinit(struct planner *planner)
{
	grouping_deinit(&planner->grouping);
	vector_deinit(&planner->groups_by_metric);
	vector_deinit(&planner->first_measures);
	vector_deinit(&planner->measures_by_event);
}

static bool needs_core_counter(const struct candidate *candidate)
{
	return !candidate->refusal && event_is_on_core_pmu(candidate->event);
}

/* The indices of the events in a metric's formula. */
static struct error *find_events(const struct planner *planner, size_t metric,
				 bool (*keeps)(const struct candidate *), u32_vector *ret)
{
	vector_for_each(name, &planner->recipe->metrics.items[metric].inputs) {
		uint32_t event = *name - NAME_OF_FIRST_EVENT;
		if (*name != NAME_OF_SECONDS &&
		    (!keeps || keeps(&planner->grouping.candidates.items[event])))
			TRY_ALLOC(vector_push(ret, event));
	}
	return NULL;
}

static struct error *place_together(struct planner *planner, size_t metric)
{
	const struct vendor_metric *vendors = planner->recipe->metrics.items[metric].vendors;
	AUTO_VECTOR u32_vector events = { 0 };
	TRY(find_events(planner, metric, needs_core_counter, &events));
	planner->groups_by_metric.items[metric] = NO_GROUP;
	if (!events.count || vendors->never_together)
		return NULL;
	return grouping_place(&planner->grouping, &events,
			      &planner->groups_by_metric.items[metric]);
}

static bool is_part_of_slots(const struct candidate *candidate)
{
	return needs_core_counter(candidate) && candidate_needs_leader(candidate);
}

/* For a formula that does not fit. The parts of Intel's slots are still of the same whole. */
static struct error *place_apart(struct planner *planner, size_t metric)
{
	AUTO_VECTOR u32_vector events = { 0 };
	TRY(find_events(planner, metric, is_part_of_slots, &events));
	if (events.count)
		TRY(grouping_place(&planner->grouping, &events,
				   &planner->groups_by_metric.items[metric]));
	if (planner->recipe->metrics.items[metric].vendors &&
	    planner->recipe->metrics.items[metric].vendors->never_together)
		return NULL;
	events.count = 0;
	TRY(find_events(planner, metric, needs_core_counter, &events));
	uint32_t unused;
	vector_for_each(event, &events)
		TRY(grouping_place(&planner->grouping, &(u32_vector){ .items = event, .count = 1 },
				   &unused));
	return NULL;
}

static struct error *add_measure(struct planner *planner, uint32_t event, uint32_t spelling)
{
	const struct candidate *candidate = &planner->grouping.candidates.items[event];
	struct plan *plan = planner->plan;
	uint32_t *first = &planner->measures_by_event.items[event];
	struct measure measure = { .name = candidate->spelling,
				   .spelling = spelling,
				   .recipe = planner->recipe,
				   .is_hidden = *first != 0 };
	if (spelling == NO_SPELLING)
		TRY_ALLOC(measure.refusal = arena_strdup(&plan->storage, candidate->refusal));
	TRY_ALLOC(vector_push(&plan->measures, measure));
	*first = *first ?: plan->measures.count;
	return NULL;
}

static struct error *add_group(struct planner *planner, const u32_vector *group)
{
	struct plan *plan = planner->plan;
	TRY_ALLOC(vector_push(&planner->first_measures, plan->measures.count));
	AUTO_BUFFER struct buffer text = { 0 };
	for (size_t i = 0; i < group->count; i++) {
		TRY(add_measure(planner, group->items[i], plan->list.spelling_count + i));
		buffer_printf(&text, "%c%s", i ? ',' : '{', vector_last(&plan->measures)->name);
	}
	buffer_put_text(&text, "}");
	return buffer_check(&text) ?: event_list_parse(&plan->list, buffer_text(&text));
}

static struct error *add_alone(struct planner *planner, uint32_t event)
{
	const struct candidate *candidate = &planner->grouping.candidates.items[event];
	struct event_list *list = &planner->plan->list;
	TRY(add_measure(planner, event, candidate->event ? list->spelling_count : NO_SPELLING));
	return candidate->event ? event_list_parse(list, candidate->spelling) : NULL;
}

/* `ret` has an item for each of the metric's inputs. */
static struct error *find_measures(struct planner *planner, size_t metric, uint32_t *ret)
{
	uint32_t index = planner->groups_by_metric.items[metric];
	const u32_vector *group =
		index == NO_GROUP ? &(u32_vector){ 0 } : &planner->grouping.groups.items[index];
	vector_for_each(name, &planner->recipe->metrics.items[metric].inputs) {
		uint32_t event = *name - NAME_OF_FIRST_EVENT, *measure = ret++;
		if (*name == NAME_OF_SECONDS)
			continue;
		if (!planner->measures_by_event.items[event])
			TRY(add_alone(planner, event));
		size_t position = group_position(group, event);
		*measure = position < group->count ? planner->first_measures.items[index] + position
						   : planner->measures_by_event.items[event] - 1;
	}
	return NULL;
}

static struct error *form_groups(struct planner *planner)
{
	const struct recipe *recipe = planner->recipe;
	uint32_t unused;
	vector_for_each(event, &recipe->events)
		TRY(grouping_add(&planner->grouping, event->spelling, &unused));
	TRY(grouping_prepare(&planner->grouping));
	for (size_t i = 0; i < recipe->metrics.count; i++)
		TRY(place_together(planner, i));
	for (size_t i = 0; i < recipe->metrics.count; i++) {
		if (planner->groups_by_metric.items[i] == NO_GROUP)
			TRY(place_apart(planner, i));
	}
	return NULL;
}

struct error *formula_plan_add(struct plan *plan, const struct recipe *recipe)
{
	AUTO(planner_deinit) struct planner planner = { .plan = plan, .recipe = recipe };
	uint32_t **by_input =
		arena_alloc(&plan->storage, recipe->metrics.count * sizeof(*by_input));
	TRY_ALLOC(by_input && vector_resize(&planner.groups_by_metric, recipe->metrics.count) &&
		  vector_resize(&planner.measures_by_event, recipe->events.count));
	TRY(form_groups(&planner));
	vector_for_each(group, &planner.grouping.groups)
		TRY(add_group(&planner, group));
	for (size_t i = 0; i < recipe->metrics.count; i++) {
		size_t count = recipe->metrics.items[i].inputs.count + 1;
		TRY_ALLOC(by_input[i] = arena_alloc(&plan->storage, count * sizeof(**by_input)));
		TRY(find_measures(&planner, i, by_input[i]));
	}
	TRY_ALLOC(vector_push(&plan->recipes,
			      (struct planned_recipe){ recipe, .measures_by_input = by_input }));
	return NULL;
}
