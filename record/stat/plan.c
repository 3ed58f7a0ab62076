#include "record/stat/plan.h"

#include <errno.h>

#include "record/pmu/generic.h"
#include "record/region/reading.h"
#include "record/stat/config_file.h"
#include "record/stat/group_search.h"

void plan_deinit(struct plan *plan)
{
	event_list_deinit(&plan->list);
	vector_deinit(&plan->measures);
	vector_deinit(&plan->recipes);
	vector_for_each(group, &plan->groups)
		metric_group_deinit(group);
	vector_deinit(&plan->groups);
	vector_deinit(&plan->measures_by_spelling);
	arena_deinit(&plan->storage);
}

struct error *plan_add_events(struct plan *plan, const char *text)
{
	size_t first_event = plan->list.events.count;
	uint32_t spelling = plan->list.spelling_count;
	plan->list.takes_timers = plan->list.takes_symbols = true;
	struct error *err = event_list_parse(&plan->list, text);
	plan->list.takes_timers = false;
	TRY(err);
	for (; spelling < plan->list.spelling_count; spelling++) {
		struct event **event = plan->list.events.items + first_event;
		while ((*event)->spelling != spelling)
			event++;
		TRY_ALLOC(vector_push(&plan->measures, (struct measure){ .name = (*event)->typed,
									 .spelling = spelling }));
	}
	return NULL;
}

static struct error *parse_one(struct event_list *list, const char *text)
{
	uint32_t spelling = list->spelling_count;
	TRY(event_list_parse(list, text));
	if (list->spelling_count != spelling + 1)
		return error_new("'%s' is several events: give each its own line", text);
	return NULL;
}

/*
 * Adds the measure of a line in a file, and consumes the result of parsing it. Files serve many
 * machines, so a name that this one lacks is no error.
 */
static struct error *add_line(struct plan *plan, const char *name, uint32_t spelling,
			      struct ini_position at, struct error *parse_error)
{
	AUTO_DESTROY(error) struct error *err = ini_locate(at, parse_error);
	if (err && err->errnum != ENOENT)
		return take_ptr(&err);
	struct measure measure = { .name = name, .spelling = err ? NO_SPELLING : spelling };
	TRY_ALLOC(!err || (measure.refusal = arena_strdup(&plan->storage, err->message)));
	TRY_ALLOC(vector_push(&plan->measures, measure));
	return NULL;
}

static struct error *add_config_event(struct plan *plan, const struct config_event *event)
{
	uint32_t spelling = plan->list.spelling_count;
	struct error *err = parse_one(&plan->list, event->pmu_spelling ?: event->name);
	/* Vendors' names have dots too. */
	if (err && err->errnum == ENOENT && event->pmu_spelling &&
	    !error_keep_shortage(&plan->list.pmus.shortage, parse_one(&plan->list, event->name)))
		error_destroy(take_ptr(&err));
	return add_line(plan, event->name, spelling, event->at, err);
}

struct error *plan_add_config(struct plan *plan, const char *path)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	AUTO_VECTOR config_event_vector events = { 0 };
	TRY(ini_read(path, &bytes));
	TRY(config_file_parse(path, buffer_span(&bytes), &plan->storage, &events));
	vector_for_each(event, &events)
		TRY(add_config_event(plan, event));
	return NULL;
}

/* A name does not tell all: a group's modifiers and a name= term are not part of it. */
static bool measures_the_same(struct plan *plan, const struct measure *measure, const char *text)
{
	if (strcmp(measure->name, text) != 0)
		return false;
	AUTO_EVENT_LIST struct event_list wanted = { 0 };
	if (error_keep_shortage(&plan->list.pmus.shortage, parse_one(&wanted, text)))
		return measure->spelling == NO_SPELLING;
	const struct event *first = wanted.events.items[0];
	vector_for_each(event, &plan->list.events) {
		if ((*event)->spelling == measure->spelling &&
		    (*event)->system_wide == first->system_wide &&
		    memcmp(&(*event)->attr, &first->attr, sizeof(first->attr)) == 0)
			return true;
	}
	return false;
}

/* Counters are scarce, so an event that is planned already is shared. */
static struct error *add_apart(struct plan *plan, const struct recipe_event *event, uint32_t *ret)
{
	for (*ret = 0; *ret < plan->measures.count; ++*ret) {
		if (measures_the_same(plan, &plan->measures.items[*ret], event->spelling))
			return NULL;
	}
	uint32_t spelling = plan->list.spelling_count;
	return add_line(plan, event->spelling, spelling, event->at,
			parse_one(&plan->list, event->spelling));
}

static struct error *add_together(struct plan *plan, const struct recipe *recipe, uint32_t *ret)
{
	AUTO_EVENT_LIST struct event_list known = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	vector_for_each(event, &recipe->events) {
		*ret++ = plan->measures.count;
		uint32_t spelling = plan->list.spelling_count + known.spelling_count;
		TRY(add_line(plan, event->spelling, spelling, event->at,
			     parse_one(&known, event->spelling)));
		if (vector_last(&plan->measures)->spelling != NO_SPELLING)
			buffer_printf(&text, "%c%s", text.size ? ',' : '{', event->spelling);
	}
	if (!text.size)
		return buffer_check(&text);
	buffer_put_text(&text, "}");
	TRY(buffer_check(&text));
	return ini_locate(recipe->events.items[0].at,
			  event_list_parse(&plan->list, buffer_text(&text)));
}

struct error *plan_add_recipe(struct plan *plan, const struct recipe *recipe, bool by_default)
{
	uint32_t *measures = arena_alloc(&plan->storage, recipe->events.count * sizeof(*measures));
	TRY_ALLOC(measures);
	size_t first_measure = plan->measures.count;
	if (recipe->together)
		TRY(add_together(plan, recipe, measures));
	for (size_t i = 0; !recipe->together && i < recipe->events.count; i++)
		TRY(add_apart(plan, &recipe->events.items[i], &measures[i]));
	for (size_t i = first_measure; i < plan->measures.count; i++) {
		plan->measures.items[i].recipe = recipe;
		plan->measures.items[i].by_default = by_default;
	}
	TRY_ALLOC(vector_push(&plan->recipes, (struct planned_recipe){ recipe, measures,
								       .by_default = by_default }));
	return NULL;
}

static struct error *try_recipe(const struct recipe *recipe, struct group_fit *ret)
{
	*ret = (struct group_fit){ .recipe = recipe };
	AUTO_PLAN struct plan trial = { 0 };
	TRY(plan_add_recipe(&trial, recipe, false));
	/* A user who may count nothing at all can use none of its events. */
	if (!TRY_OPTIONAL(plan_negotiate(&trial, (struct event_scope){ .pid = 0, .cpu = -1 })))
		return NULL;
	for (size_t i = 0; i < recipe->events.count; i++) {
		const struct measure *measure =
			&trial.measures.items[trial.recipes.items[0].measures[i]];
		ret->usable_events += measure->supported && !measure->blind;
	}
	return NULL;
}

bool group_fit_offer(struct group_fit *best, struct group_fit fit)
{
	bool is_complete = fit.usable_events == fit.recipe->events.count;
	if (is_complete || fit.usable_events > best->usable_events)
		*best = fit;
	return is_complete;
}

struct error *plan_fit_group(const struct metric_group *group, struct group_fit *ret)
{
	*ret = (struct group_fit){ .recipe = &group->recipes.items[0] };
	vector_for_each(recipe, &group->recipes) {
		struct group_fit fit;
		TRY(try_recipe(recipe, &fit));
		if (group_fit_offer(ret, fit))
			break;
	}
	return NULL;
}

struct error *plan_add_group(struct plan *plan, const char *name, bool by_default)
{
	struct metric_group *group = vector_add(&plan->groups);
	TRY_ALLOC(group);
	TRY(group_search_load(name, group));
	struct group_fit fit = { .recipe = &group->recipes.items[0] };
	if (group->recipes.count > 1)
		TRY(plan_fit_group(group, &fit));
	return plan_add_recipe(plan, fit.recipe, by_default);
}

bool plan_find_measure(const struct plan *plan, const struct event *event, size_t *ret)
{
	uint32_t number = plan->measures_by_spelling.items[event->spelling];
	*ret = (size_t)number - 1;
	return number != 0;
}

/* Clocks are shown in milliseconds, as perf shows them. */
double plan_scale_of(const struct event *event)
{
	return attr_is_clock(&event->attr) ? 1.0 / NS_PER_MS : event->scale;
}

static void describe(const struct plan *plan, struct measure *measure, const struct event *event)
{
	measure->unit = attr_is_clock(&event->attr) ? "msec" : event->unit;
	if (event->unsupported) {
		measure->refusal = event->unsupported;
		return;
	}
	measure->supported = true;
	measure->timer = event->timer;
	measure->forced_user_only |= event->forced_user_only && !attr_is_clock(&event->attr);
	measure->snapshot |= event->snapshot;
	measure->misses_core_type = event_misses_core_type(&plan->list, event);
	measure->blind |= attr_is_blind(&event->attr);
	measure->is_context_switches = event->attr.type == PERF_TYPE_SOFTWARE &&
				       event->attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES;
}

struct error *plan_negotiate(struct plan *plan, struct event_scope scope)
{
	vector_for_each(event, &plan->list.events)
		(*event)->attr.read_format = READING_FORMAT;
	TRY(event_list_negotiate(
		&plan->list,
		&(struct negotiate_options){ .mode = NEGOTIATE_COUNTING, .scope = scope }));
	TRY_ALLOC(vector_resize(&plan->measures_by_spelling, plan->list.spelling_count));
	for (size_t i = 0; i < plan->measures.count; i++) {
		struct measure *measure = &plan->measures.items[i];
		measure->unit = "";
		if (measure->spelling != NO_SPELLING)
			plan->measures_by_spelling.items[measure->spelling] = i + 1;
	}
	vector_for_each(event, &plan->list.events) {
		size_t index;
		if (plan_find_measure(plan, *event, &index))
			describe(plan, &plan->measures.items[index], *event);
	}
	return NULL;
}
