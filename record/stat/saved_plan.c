#include "record/stat/saved_plan.h"

#include <math.h>

#include "record/stat/constants.h"

struct error *saved_plan_fit_group(const struct metric_group *group,
				   const struct saved_counts *counts, struct group_fit *ret)
{
	*ret = (struct group_fit){ .recipe = &group->recipes.items[0] };
	vector_for_each(recipe, &group->recipes) {
		struct group_fit fit = { .recipe = recipe };
		vector_for_each(event, &recipe->events) {
			struct saved_event saved;
			TRY(saved_counts_find(counts, event->spelling, &saved));
			fit.usable_events += !isnan(saved.value);
		}
		if (group_fit_offer(ret, fit))
			break;
	}
	return NULL;
}

static struct error *add_measure(struct plan *plan, const struct saved_counts *counts,
				 struct measure measure, uint32_t *ret)
{
	struct saved_event saved;
	TRY(saved_counts_find(counts, measure.name, &saved));
	measure.name = saved.name ?: measure.name;
	for (*ret = 0; *ret < plan->measures.count; ++*ret) {
		if (strcmp(plan->measures.items[*ret].name, measure.name) == 0)
			return NULL;
	}
	measure.spelling = NO_SPELLING;
	measure.unit = saved.unit;
	measure.supported = !saved.unsupported;
	measure.is_hidden = measure.by_default && !saved.name;
	TRY_ALLOC(vector_push(&plan->measures, measure));
	return NULL;
}

struct error *saved_plan_add_all_events(struct plan *plan, const struct saved_counts *counts)
{
	uint32_t unused;
	vector_for_each(event, &counts->events) {
		if (!is_constant_name(event->name))
			TRY(add_measure(plan, counts, (struct measure){ .name = event->name },
					&unused));
	}
	return NULL;
}

static bool is_used(const struct recipe *recipe, size_t event)
{
	vector_for_each(metric, &recipe->metrics) {
		vector_for_each(name, &metric->inputs) {
			if (!metric->is_hidden && *name == NAME_OF_FIRST_EVENT + event)
				return true;
		}
	}
	return !recipe_is_vendors(recipe);
}

struct error *saved_plan_add_recipe(struct plan *plan, const struct saved_counts *counts,
				    const struct recipe *recipe, bool by_default)
{
	uint32_t *measures =
		arena_alloc(&plan->storage, (recipe->events.count + 1) * sizeof(*measures));
	TRY_ALLOC(measures);
	for (size_t i = 0; i < recipe->events.count; i++) {
		struct measure measure = { recipe->events.items[i].spelling, .recipe = recipe,
					   .by_default = by_default || !is_used(recipe, i) };
		TRY(add_measure(plan, counts, measure, &measures[i]));
	}
	TRY_ALLOC(vector_push(&plan->recipes, (struct planned_recipe){ recipe, measures,
								       .by_default = by_default }));
	return NULL;
}

struct error *saved_plan_read(const struct saved_counts *counts, struct results *results)
{
	struct count_place *place;
	TRY(results_place(results, EVERYWHERE, &place));
	for (size_t i = 0; i < results->plan->measures.count; i++) {
		struct saved_event saved;
		TRY(saved_counts_find(counts, results->plan->measures.items[i].name, &saved));
		bool is_counted = !isnan(saved.value);
		/* Only the ratios of these times are used. */
		place->sums[i] = (struct count_sum){
			.present = true,
			.notes = (saved.name ? 0 : NOTE_NOT_SAVED) |
				 (saved.user_only ? NOTE_USER_ONLY : 0) |
				 (saved.incomplete && is_counted ? NOTE_INCOMPLETE : 0),
			.estimate = is_counted ? saved.value : 0,
			.enabled_ns = 1,
			.running_ns = saved.running,
			.covered_ns = is_counted,
		};
	}
	results_close_run(results, saved_counts_seconds(counts));
	return NULL;
}
