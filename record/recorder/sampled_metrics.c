#include "record/recorder/sampled_metrics.h"

#include "format/trace/metric_definitions.h"
#include "record/opening/negotiate.h"
#include "record/opening/trial.h"
#include "record/pmu/attr_kinds.h"
#include "record/stat/grouping.h"
#include "record/stat/metric_choice.h"
#include "record/stat/plan.h"

#define TIMER "cpu-clock"
/* In a row of a report, the time that a formula divides by is the CPU time spent there. */
#define CPU_TIME "task-clock"

/* A recipe's names as candidates of the grouping. */
struct sampled_recipe {
	const struct recipe *recipe;
	uint32_t sampler;
	/* By name: the time, and then the events. */
	uint32_t *candidates;
};

struct sampled_metric {
	const struct sampled_recipe *source;
	size_t index;
	uint32_t group;
};

struct sampling {
	struct event_list *list;
	struct metric_choice choice;
	struct grouping grouping;
	/* The spelling of the event that samples, and whether the user chose it. */
	const char *sampler;
	bool has_own_sampler;
	uint32_t timer;
	VECTOR(struct sampled_recipe) recipes;
	VECTOR(struct sampled_metric) metrics;
	/* By group, an event for each member. */
	VECTOR(const struct event **) members;
	/* Why the first metric that is left out cannot be recorded, and the names of them all. */
	const char *obstacle;
	struct buffer left_out;
	struct arena storage;
};

static void sampling_deinit(struct sampling *sampling)
{
	metric_choice_deinit(&sampling->choice);
	grouping_deinit(&sampling->grouping);
	vector_deinit(&sampling->recipes);
	vector_deinit(&sampling->metrics);
	vector_deinit(&sampling->members);
	buffer_deinit(&sampling->left_out);
	arena_deinit(&sampling->storage);
}

/* It must be settled beforehand, so that a timer never passes for a formula's cycles. */
static struct error *choose_sampler(struct sampling *sampling, const string_vector *events)
{
	sampling->has_own_sampler = events->count > 0;
	sampling->sampler = events->count ? events->items[0] : "cycles";
	AUTO_EVENT_LIST struct event_list trial = { 0 };
	TRY(event_list_parse(&trial, sampling->sampler));
	if (events->count > 1 || trial.spelling_count > 1 || strchr(sampling->sampler, '{') ||
	    trial.events.items[0]->has_aux)
		return error_usage("with -M, -e names the one event that takes the samples");
	vector_for_each(event, &trial.events)
		(*event)->attr.sample_period = (*event)->attr.sample_period ?: TRIAL_PERIOD;
	TRY(event_list_negotiate(
		&trial, &(struct negotiate_options){ NEGOTIATE_SAMPLING, .scope = SCOPE_SELF }));
	if (!trial.events.items[0]->substituted)
		return NULL;
	if (sampling->has_own_sampler)
		return error_new(
			"this machine cannot sample %s\nwithout -e, a timer takes the samples",
			sampling->sampler);
	sampling->sampler = TIMER;
	return NULL;
}

static struct error *add_recipe(struct sampling *sampling, const struct recipe *recipe)
{
	struct grouping *grouping = &sampling->grouping;
	struct sampled_recipe *sampled = vector_add(&sampling->recipes);
	TRY_ALLOC(sampled);
	sampled->recipe = recipe;
	sampled->candidates =
		arena_alloc(&sampling->storage,
			    (NAME_OF_FIRST_EVENT + recipe->events.count) * sizeof(uint32_t));
	TRY_ALLOC(sampled->candidates);
	const char *sampler = sampling->sampler;
	if (recipe->core_type)
		TRY(count_source_spell(&sampling->choice.source, sampler,
				       (struct core_type){ .pmu = recipe->core_type }, &sampler));
	TRY(grouping_add(grouping, sampler, &sampled->sampler));
	TRY(grouping_add(grouping, CPU_TIME, &sampled->candidates[NAME_OF_SECONDS]));
	for (size_t i = 0; i < recipe->events.count; i++)
		TRY(grouping_add(grouping, recipe->events.items[i].spelling,
				 &sampled->candidates[NAME_OF_FIRST_EVENT + i]));
	return NULL;
}

/* By name, whether a metric uses it, also through earlier metrics. NULL when memory runs out. */
static bool *find_used_names(const struct recipe *recipe, size_t metric)
{
	size_t first_metric = NAME_OF_FIRST_EVENT + recipe->events.count;
	bool *used = calloc(first_metric + metric + 1, sizeof(*used));
	for (size_t i = metric + 1; used && i-- > 0;) {
		used[first_metric + i] |= i == metric;
		vector_for_each(name, &recipe->metrics.items[i].inputs)
			used[*name] |= used[first_metric + i];
	}
	return used;
}

/* Appends the candidates that it needs. Sets `ret_obstacle` if one cannot be read with a sample. */
static struct error *find_candidates(struct sampling *sampling, const struct sampled_metric *metric,
				     u32_vector *ret, const char **ret_obstacle)
{
	const struct recipe *recipe = metric->source->recipe;
	AUTO_FREE bool *used = find_used_names(recipe, metric->index);
	TRY_ALLOC(used);
	for (size_t name = 0; name < NAME_OF_FIRST_EVENT + recipe->events.count; name++) {
		uint32_t index = metric->source->candidates[name];
		if (used[name] && group_position(ret, index) == ret->count)
			TRY_ALLOC(vector_push(ret, index));
	}
	vector_for_each(index, ret) {
		const struct candidate *candidate = &sampling->grouping.candidates.items[*index];
		const char *problem = NULL;
		if (!candidate->refusal && candidate->event->system_wide)
			problem = "counts for a whole package, so no function has a share of it";
		else if (!candidate->refusal && attr_is_blind(&candidate->event->attr))
			problem = "happens only in kernel mode, which this user cannot see";
		*ret_obstacle = *ret_obstacle ?: candidate->refusal;
		if (problem && !*ret_obstacle)
			TRY_ALLOC(*ret_obstacle = arena_printf(&sampling->storage, "%s %s",
							       candidate->spelling, problem));
	}
	return NULL;
}

/*
 * A group's first member samples. A timer needs no counter, so it can do that for one more event.
 */
static struct error *place_with(struct sampling *sampling, struct sampled_metric *metric,
				uint32_t sampler, const char **ret_obstacle)
{
	AUTO_VECTOR u32_vector wanted = { 0 };
	TRY_ALLOC(vector_push(&wanted, sampler));
	TRY(find_candidates(sampling, metric, &wanted, ret_obstacle));
	return *ret_obstacle ? NULL : grouping_place(&sampling->grouping, &wanted, &metric->group);
}

static struct error *place_metric(struct sampling *sampling, const struct sampled_recipe *source,
				  size_t index)
{
	const struct recipe_metric *wanted = &source->recipe->metrics.items[index];
	if (wanted->is_hidden || wanted->is_constant)
		return NULL;
	if (sampling->metrics.count == METRIC_DEFINITION_LIMIT)
		return error_usage("a trace can hold %d metrics", METRIC_DEFINITION_LIMIT);
	struct sampled_metric metric = { source, index, NO_GROUP };
	const char *obstacle = wanted->refusal;
	TRY(place_with(sampling, &metric, source->sampler, &obstacle));
	if (metric.group == NO_GROUP && !sampling->has_own_sampler)
		TRY(place_with(sampling, &metric, sampling->timer, &obstacle));
	if (metric.group != NO_GROUP) {
		TRY_ALLOC(vector_push(&sampling->metrics, metric));
		return NULL;
	}
	buffer_printf(&sampling->left_out, "%s%s", sampling->left_out.size ? ", " : "",
		      wanted->name);
	sampling->obstacle = sampling->obstacle ?: obstacle ?: "its events do not fit the PMU at the same time\n'pmrec stat' lets them take turns";
	return NULL;
}

static bool is_in_earlier_group(const struct grouping *grouping, size_t group, uint32_t candidate)
{
	for (const u32_vector *earlier = grouping->groups.items;
	     earlier < grouping->groups.items + group; earlier++) {
		if (group_position(earlier, candidate) < earlier->count)
			return true;
	}
	return false;
}

/* A trace tells events apart by the names that were asked for, so a repeated one gets a number. */
static struct error *add_group(struct sampling *sampling, size_t index)
{
	const struct grouping *grouping = &sampling->grouping;
	const u32_vector *group = &grouping->groups.items[index];
	struct event_list *list = sampling->list;
	AUTO_BUFFER struct buffer text = { 0 };
	vector_for_each(candidate, group)
		buffer_printf(&text, "%c%s", text.size ? ',' : '{',
			      grouping->candidates.items[*candidate].spelling);
	buffer_put_text(&text, "}:S");
	uint32_t first_spelling = list->spelling_count;
	size_t first_event = list->events.count;
	TRY(buffer_check(&text) ?: event_list_parse(list, buffer_text(&text)));
	const struct event **members =
		arena_alloc(&sampling->storage, group->count * sizeof(*members));
	TRY_ALLOC(members && vector_push(&sampling->members, members));
	for (size_t i = first_event; i < list->events.count; i++) {
		struct event *event = list->events.items[i];
		size_t position = event->spelling - first_spelling;
		if (is_in_earlier_group(grouping, index, group->items[position]))
			TRY_ALLOC(event->typed = arena_printf(&list->storage, "%s [%zu]",
							      event->typed, index + 1));
		members[position] = event;
	}
	return NULL;
}

/* Appends what stands for one of the recipe's names. `texts` has those of the names before it. */
static void spell_name(const struct sampling *sampling, const struct sampled_metric *metric,
		       size_t name, const char *const *texts, struct buffer *out)
{
	const struct recipe *recipe = metric->source->recipe;
	size_t first_metric = NAME_OF_FIRST_EVENT + recipe->events.count;
	if (name >= first_metric) {
		buffer_put_text(out, "(");
		formula_spell(recipe->metrics.items[name - first_metric].formula, texts,
			      METRIC_FORMULA_SIZE_LIMIT, out);
		return buffer_put_text(out, ")");
	}
	size_t position = group_position(&sampling->grouping.groups.items[metric->group],
					 metric->source->candidates[name]);
	const struct event *event = sampling->members.items[metric->group][position];
	double scale = name == NAME_OF_SECONDS ? 1.0 / NS_PER_SECOND : plan_scale_of(event);
	buffer_put_text(out, scale == 1 ? "" : "(");
	formula_spell_word(event->typed, out);
	if (scale != 1)
		buffer_printf(out, " * %.15g)", scale);
}

static struct error *put_definition(const struct sampling *sampling,
				    const struct sampled_metric *metric, struct buffer *property)
{
	const struct recipe *recipe = metric->source->recipe;
	const struct recipe_metric *own = &recipe->metrics.items[metric->index];
	size_t last = NAME_OF_FIRST_EVENT + recipe->events.count + metric->index;
	AUTO_ARENA struct arena scratch = { 0 };
	AUTO_FREE bool *used = find_used_names(recipe, metric->index);
	const char **texts = arena_alloc(&scratch, (last + 1) * sizeof(*texts));
	TRY_ALLOC(used && texts);
	for (size_t name = 0; name <= last; name++) {
		if (!used[name])
			continue;
		AUTO_BUFFER struct buffer text = { 0 };
		spell_name(sampling, metric, name, texts, &text);
		if (text.size > METRIC_FORMULA_SIZE_LIMIT)
			return error_new("the formula of %s is too large to record", own->name);
		TRY_ALLOC(!text.failed && (texts[name] = arena_copy(&scratch, buffer_span(&text))));
	}
	const struct formula *unused;
	TRY(error_wrap(formula_parse_published(texts[last], &scratch, &unused), "cannot record %s",
		       own->name));
	const char *name = recipe->core_type
				   ? arena_printf(&scratch, "%s (%s)", own->name, recipe->core_type)
				   : own->name;
	TRY_ALLOC(name);
	metric_definition_put(
		&(struct metric_definition){ name, own->unit,
					     sampling->members.items[metric->group][0]->typed,
					     texts[last] },
		property);
	return buffer_check(property);
}

static struct error *place_all(struct sampling *sampling)
{
	vector_for_each(recipe, &sampling->choice.recipes)
		TRY(add_recipe(sampling, *recipe));
	TRY(grouping_add(&sampling->grouping, TIMER, &sampling->timer));
	TRY(grouping_prepare(&sampling->grouping));
	vector_for_each(recipe, &sampling->recipes) {
		for (size_t i = 0; i < recipe->recipe->metrics.count; i++)
			TRY(place_metric(sampling, recipe, i));
	}
	const char *names = buffer_text(&sampling->left_out);
	TRY(buffer_check(&sampling->left_out));
	if (!sampling->metrics.count && !sampling->obstacle)
		return error_usage("-M names no metric, only events");
	if (!sampling->metrics.count)
		return error_new("cannot record %s: %s", names, sampling->obstacle);
	return NULL;
}

struct error *sampled_metrics_add(const struct record_options *options, const struct target *target,
				  struct event_list *list, struct buffer *property)
{
	AUTO(sampling_deinit)
	struct sampling sampling = { .list = list,
				     .choice.source.whole_cpus = target->kind == TARGET_CPUS };
	TRY(metric_choice_add(&sampling.choice, &options->metrics, 0));
	TRY(choose_sampler(&sampling, &options->events));
	TRY(place_all(&sampling));
	const char *left_out = buffer_text(&sampling.left_out);
	if (sampling.obstacle && options->strict)
		return error_new("cannot record %s: %s", left_out, sampling.obstacle);
	for (size_t i = 0; i < sampling.grouping.groups.count; i++)
		TRY(add_group(&sampling, i));
	vector_for_each(metric, &sampling.metrics)
		TRY(put_definition(&sampling, metric, property));
	return sampling.obstacle
		       ? event_list_notice(list, EVENT_NOTICE_SUBSTITUTION, list->events.items[0],
					   "metrics are left out (%s): %s", left_out,
					   sampling.obstacle)
		       : NULL;
}

struct error *sampled_metrics_check(const struct event_list *list)
{
	vector_for_each(event, &list->events) {
		if ((*event)->sample_read && (*event)->substituted)
			return error_new("this machine cannot read %s with each sample\n'pmrec "
					 "stat' can count it",
					 (*event)->typed);
	}
	return NULL;
}
