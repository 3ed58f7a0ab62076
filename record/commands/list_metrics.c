#include "record/commands/list_metrics.h"

#include "common/cli/message.h"
#include "common/cli/table.h"
#include "record/names/catalog.h"
#include "record/stat/vendor_recipe.h"

void metric_listing_deinit(struct metric_listing *listing)
{
	vector_deinit(&listing->items);
	metric_group_deinit(&listing->group);
	metric_library_deinit(&listing->library);
	count_source_deinit(&listing->source);
}

static bool is_wanted(const struct core_metrics *core, const struct vendor_metric *metric,
		      char *const *patterns)
{
	for (char *const *pattern = patterns; *pattern; pattern++) {
		if (core_metrics_match(core, metric, *pattern))
			return true;
	}
	return patterns_match(patterns, "metricgroups") || patterns_match(patterns, "metrics") ||
	       patterns_match(patterns, metric->name);
}

/*
 * `known` has an item for each of the recipe's names: 0 at first, and then 1 + whether it exists.
 */
static struct error *check_events(struct count_source *source, struct listed_metric *listed,
				  uint32_t *known)
{
	listed->is_available = !listed->planned->refusal;
	vector_for_each(name, &listed->planned->inputs) {
		const struct recipe_event *event = recipe_event_named(listed->recipe, *name);
		size_t instances = 0;
		if (!event || !listed->is_available)
			continue;
		if (!known[*name]) {
			TRY(count_source_instances(source, event->spelling, &instances));
			known[*name] = 1 + (instances > 0);
		}
		listed->is_available = known[*name] > 1;
	}
	return NULL;
}

static struct error *add_core(struct metric_listing *listing, const struct core_metrics *core,
			      char *const *patterns)
{
	AUTO_VECTOR string_vector names = { 0 };
	vector_for_each(metric, &core->all)
		TRY_ALLOC(!is_wanted(core, metric, patterns) || vector_push(&names, metric->name));
	size_t index = listing->group.recipes.count;
	TRY(vendor_recipe_add(&listing->group, core, &listing->source,
			      &(struct vendor_request){ .words = &names }));
	if (index == listing->group.recipes.count)
		return NULL;
	const struct recipe *recipe = &listing->group.recipes.items[index];
	AUTO_VECTOR u32_vector known = { 0 };
	TRY_ALLOC(vector_resize(&known, NAME_OF_FIRST_EVENT + recipe->events.count));
	vector_for_each(planned, &recipe->metrics) {
		struct listed_metric listed = { core, planned->vendors, recipe,
						.planned = planned };
		if (!listed.metric || !is_wanted(core, listed.metric, patterns))
			continue;
		TRY(check_events(&listing->source, &listed, known.items));
		TRY_ALLOC(vector_push(&listing->items, listed));
	}
	return NULL;
}

struct error *metric_listing_load(struct metric_listing *listing, char *const *patterns)
{
	TRY(metric_library_load(&listing->library, &listing->source));
	/* The items point to the recipes. */
	TRY_ALLOC(vector_reserve(&listing->group.recipes, listing->library.cores.count));
	vector_for_each(core, &listing->library.cores)
		TRY(add_core(listing, core, patterns));
	return NULL;
}

struct error *metric_listing_print(const struct metric_listing *listing,
				   const struct terminal *terminal)
{
	if (!listing->items.count)
		return NULL;
	fprintf(terminal->out,
		"\n%svendor metrics%s (for pmrec stat -M, by name or by a group in brackets)\n",
		terminal_style(terminal, STYLE_BOLD), terminal_style(terminal, STYLE_PLAIN));
	AUTO_TABLE struct table table = { .indent = "  " };
	table_add_column(&table, "", TABLE_LEFT);
	table_add_column(&table, "", TABLE_FLEXIBLE);
	table_add_column(&table, "", TABLE_FLEXIBLE);
	vector_for_each(listed, &listing->items) {
		const struct vendor_metric *metric = listed->metric;
		const char *core = listed->core->core.pmu;
		table_add_cell(&table, listed->is_available ? STYLE_CYAN : STYLE_DIM, "%s%s%s%s",
			       metric->name, core ? " (" : "", core ?: "", core ? ")" : "");
		table_add_cell(&table, STYLE_DIM, "%s%s%s", metric->groups ? "[" : "",
			       metric->groups ?: "", metric->groups ? "]" : "");
		table_add_cell(&table, STYLE_PLAIN, "%s%.*s",
			       listed->is_available ? "" : "(not available) ",
			       (int)strcspn(metric->description, "\n"), metric->description);
	}
	return table_print(&table, terminal);
}

static void put_metric(const struct listed_metric *listed, struct json_writer *json)
{
	const struct vendor_metric *metric = listed->metric;
	const struct vendor_metric *parent = core_metrics_parent(listed->core, metric);
	json_put_string(json, "name", metric->name);
	json_put_string(json, "kind", "metric");
	json_put_string(json, "pmu", listed->core->core.pmu);
	json_put_bool(json, "available", listed->is_available);
	json_put_string(json, "description", metric->description);
	json_put_string(json, "unit", metric->unit);
	json_put_string(json, "groups", metric->groups);
	json_put_string(json, "parent", parent ? parent->name : NULL);
	json_put_string(json, "formula", metric->formula.text);
	json_put_string(json, "threshold", metric->threshold.text);
	json_put_string(json, "problem", listed->planned->refusal);
	json_begin_array(json, "events");
	vector_for_each(name, &listed->planned->inputs) {
		const struct recipe_event *event = recipe_event_named(listed->recipe, *name);
		if (event)
			json_put_string(json, NULL, event->spelling);
	}
	json_end_array(json);
}

void metric_listing_put_json(const struct metric_listing *listing, struct json_writer *json)
{
	vector_for_each(listed, &listing->items) {
		json_begin_object(json, NULL);
		put_metric(listed, json);
		json_end_object(json);
	}
}

void metric_listing_print_problems(const struct metric_listing *listing, const string_vector *said)
{
	vector_for_each(problem, &listing->library.table.problems) {
		bool is_new = true;
		vector_for_each(note, said)
			is_new &= strcmp(*note, *problem) != 0;
		if (is_new)
			message_print("note", "%s", *problem);
	}
}
