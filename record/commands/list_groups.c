#include "record/commands/list_groups.h"

#include "common/cli/table.h"
#include "record/names/catalog.h"
#include "record/stat/group_search.h"
#include "record/stat/plan.h"

static struct error *try_group(struct listed_group *listed)
{
	TRY(group_search_load(listed->name, &listed->group));
	struct group_fit fit;
	TRY(plan_fit_group(&listed->group, &fit));
	listed->recipe = fit.recipe;
	listed->usable_events = fit.usable_events;
	listed->description = listed->group.description;
	return NULL;
}

struct error *group_listing_init(struct group_listing *listing, char *const *patterns)
{
	*listing = (struct group_listing){ 0 };
	AUTO_VECTOR string_vector names = { 0 };
	TRY(group_search_list(&listing->storage, &names));
	bool wants_all =
		patterns_match(patterns, "metricgroups") || patterns_match(patterns, "metrics");
	vector_for_each(name, &names) {
		if (!wants_all && !patterns_match(patterns, *name))
			continue;
		struct listed_group *listed = vector_add(&listing->groups);
		TRY_ALLOC(listed);
		listed->name = *name;
		AUTO_DESTROY(error) struct error *err = try_group(listed);
		if (error_is_shortage(err))
			return take_ptr(&err);
		if (err)
			TRY_ALLOC(listed->description = arena_copy(
					  &listing->storage,
					  span_of(err->message, strcspn(err->message, "\n"))));
	}
	return NULL;
}

void group_listing_deinit(struct group_listing *listing)
{
	vector_for_each(listed, &listing->groups)
		metric_group_deinit(&listed->group);
	vector_deinit(&listing->groups);
	arena_deinit(&listing->storage);
}

static bool is_available(const struct listed_group *listed)
{
	return listed->recipe && listed->usable_events == listed->recipe->events.count;
}

struct error *group_listing_print(const struct group_listing *listing,
				  const struct terminal *terminal)
{
	if (!listing->groups.count)
		return NULL;
	fprintf(terminal->out, "%smetric groups%s (for pmrec stat -M)\n",
		terminal_style(terminal, STYLE_BOLD), terminal_style(terminal, STYLE_PLAIN));
	AUTO_TABLE struct table table = { .indent = "  " };
	table_add_column(&table, "", TABLE_LEFT);
	table_add_column(&table, "", TABLE_LEFT);
	table_add_column(&table, "", TABLE_FLEXIBLE);
	vector_for_each(listed, &listing->groups) {
		table_add_cell(&table, STYLE_CYAN, "%s", listed->name);
		if (is_available(listed))
			table_add_cell(&table, STYLE_GREEN, "available");
		else if (listed->usable_events)
			table_add_cell(&table, STYLE_YELLOW, "%zu of %zu events",
				       listed->usable_events, listed->recipe->events.count);
		else
			table_add_cell(&table, STYLE_DIM, "not available");
		table_add_cell(&table, STYLE_PLAIN, "%s", listed->description);
	}
	return table_print(&table, terminal);
}

static void put_recipe(const struct recipe *recipe, struct json_writer *json)
{
	json_begin_array(json, "events");
	vector_for_each(event, &recipe->events)
		json_put_string(json, NULL, event->spelling);
	json_end_array(json);
	json_begin_array(json, "metrics");
	vector_for_each(metric, &recipe->metrics)
		json_put_string(json, NULL, metric->name);
	json_end_array(json);
}

void group_listing_put_json(const struct group_listing *listing, struct json_writer *json)
{
	vector_for_each(listed, &listing->groups) {
		json_begin_object(json, NULL);
		json_put_string(json, "name", listed->name);
		json_put_string(json, "kind", "group");
		json_put_null(json, "pmu");
		json_put_bool(json, "available", is_available(listed));
		json_put_string(json, "description", listed->description);
		json_put_u64(json, "usable_events", listed->usable_events);
		put_recipe(listed->recipe ?: &(struct recipe){ 0 }, json);
		json_end_object(json);
	}
}
