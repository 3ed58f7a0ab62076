#include "record/stat/vendor_recipe.h"

#include <math.h>
#include <strings.h>

#include "common/base/text.h"
#include "record/stat/constants.h"

/* How many metrics may refer to each other in a chain. */
#define REFERENCE_LIMIT 32

/* What has been made of one of the vendor's metrics. */
struct bound_metric {
	/* Not yet scaled. */
	const struct formula *formula;
	bool assumes_constants;
	bool is_being_bound;
	/* One more than its index in the recipe, or 0. */
	uint32_t position;
};

struct builder {
	struct recipe *recipe;
	struct arena *storage;
	const struct core_metrics *metrics;
	struct count_source *source;
	/* One for each of the vendor's metrics. */
	struct bound_metric *bound;
	unsigned int depth;
	VECTOR(struct machine_constant) constants;
};

/* One formula while its words are being bound. */
struct scope {
	struct builder *builder;
	const struct vendor_metric *metric;
	const struct metric_expression *expression;
	bool assumes_constants;
};

static void builder_deinit(struct builder *builder)
{
	free(builder->bound);
	vector_deinit(&builder->constants);
}

static struct bound_metric *bound_of(const struct builder *builder,
				     const struct vendor_metric *metric)
{
	return &builder->bound[metric - builder->metrics->all.items];
}

static struct error *bind_event(struct builder *builder, const char *published,
				const struct formula **ret)
{
	struct recipe *recipe = builder->recipe;
	const char *spelling;
	TRY(count_source_spell(builder->source, published, builder->metrics->core, &spelling));
	size_t index = 0;
	while (index < recipe->events.count &&
	       strcasecmp(recipe->events.items[index].spelling, spelling) != 0)
		index++;
	if (index == VENDOR_METRIC_LIMIT)
		return error_new("the metrics need more than %d events", VENDOR_METRIC_LIMIT);
	if (index == recipe->events.count)
		TRY_ALLOC(vector_push(&recipe->events,
				      (struct recipe_event){ .spelling = spelling }));
	return formula_of_name(NAME_OF_FIRST_EVENT + index, builder->storage, ret);
}

static struct error *bind_constant(struct scope *scope, const char *name,
				   const struct formula **ret)
{
	struct builder *builder = scope->builder;
	struct machine_constant constant;
	TRY(count_source_constant(builder->source, name, builder->metrics->core, &constant));
	if (isnan(constant.value))
		return error_new(builder->source->saved ? "needs a row for %s"
							: "needs %s, which is not known here",
				 name);
	scope->assumes_constants |= constant.is_assumed;
	bool is_new = true;
	vector_for_each(known, &builder->constants)
		is_new &= strcmp(known->name, name) != 0;
	TRY_ALLOC(!is_new || vector_push(&builder->constants, constant));
	return formula_of_number(constant.value, builder->storage, ret);
}

/* A word of the form FUNCTION(ARGUMENT). */
static struct error *bind_question(struct scope *scope, const char *word,
				   const struct formula **ret)
{
	struct builder *builder = scope->builder;
	const char *start = strchr(word, '(') + 1, *spelling;
	const char *argument = arena_copy(builder->storage, span_of(start, strcspn(start, ")")));
	TRY_ALLOC(argument);
	if (text_starts_with(word, "strcmp_cpuid_str(")) {
		bool matches;
		TRY(cpuid_match(argument, builder->recipe->cpuid, &matches));
		return formula_of_number(matches, builder->storage, ret);
	}
	TRY(count_source_spell(builder->source, argument, builder->metrics->core, &spelling));
	if (text_starts_with(word, SOURCE_COUNT)) {
		const char *name = arena_printf(builder->storage, SOURCE_COUNT "%s)", spelling);
		return name ? bind_constant(scope, name, ret) : error_no_memory();
	}
	if (!text_starts_with(word, "has_event("))
		return error_new("uses %s, which pmrec does not know", word);
	size_t instances;
	TRY(count_source_instances(builder->source, spelling, &instances));
	return formula_of_number(instances > 0, builder->storage, ret);
}

/* Letter case matters, since Linux has had a metric SLOTS beside the event slots. */
static const struct vendor_metric *find_metric(const struct scope *scope, const char *name)
{
	vector_for_each(metric, &scope->builder->metrics->all) {
		if (metric->is_builtin == scope->metric->is_builtin &&
		    (strcmp(metric->name, name) == 0 ||
		     strcmp(metric->legacy_name ?: metric->name, name) == 0))
			return metric;
	}
	return NULL;
}

static const struct metric_alias *find_alias(const struct scope *scope, const char *word)
{
	for (size_t i = 0; i < scope->expression->alias_count; i++) {
		if (strcmp(scope->expression->aliases[i].alias, word) == 0)
			return &scope->expression->aliases[i];
	}
	return NULL;
}

/* Binds what is neither an event nor a metric. Otherwise `*ret` is NULL. */
static struct error *bind_fact(struct scope *scope, const char *word, const struct formula **ret)
{
	struct arena *storage = scope->builder->storage;
	const struct metric_alias *alias = find_alias(scope, word);
	const char *name = alias ? alias->name : word;
	double number = NAN;
	*ret = NULL;
	if (strcmp(name, "#NA") == 0 ||
	    (alias && alias->is_constant && text_to_double(name, &number)))
		return formula_of_number(number, storage, ret);
	if (constant_canonical_name(name))
		return bind_constant(scope, constant_canonical_name(name), ret);
	if (*name == '#' || (alias && alias->is_constant && !duration_unit(name)))
		return bind_constant(scope, name, ret);
	return strchr(name, '(') ? bind_question(scope, name, ret) : NULL;
}

static struct error *bind_metric(struct builder *builder, const struct vendor_metric *metric);

static struct error *bind_word(void *context, const char *word, const struct formula **ret)
{
	struct scope *scope = context;
	struct builder *builder = scope->builder;
	TRY(bind_fact(scope, word, ret));
	if (*ret)
		return NULL;
	const struct metric_alias *alias = find_alias(scope, word);
	const char *name = alias ? alias->name : word;
	if (duration_unit(name)) {
		TRY(formula_of_name(NAME_OF_SECONDS, builder->storage, ret));
		return formula_multiply(ret, 1 / duration_unit(name), builder->storage);
	}
	const struct vendor_metric *other = alias ? NULL : find_metric(scope, name);
	if (!other || other == scope->metric)
		return bind_event(builder, name, ret);
	TRY(bind_metric(builder, other));
	scope->assumes_constants |= bound_of(builder, other)->assumes_constants;
	*ret = bound_of(builder, other)->formula;
	return NULL;
}

static struct error *bind_expression(struct scope *scope, typeof(bind_word) *bind,
				     const struct formula **ret)
{
	struct arena *storage = scope->builder->storage;
	const struct formula *parsed;
	TRY(error_wrap(formula_parse_published(scope->expression->text, storage, &parsed),
		       "cannot read the formula of %s", scope->metric->name));
	return formula_bind(parsed, &(struct formula_binder){ bind, scope, storage }, ret);
}

static struct error *bind_metric(struct builder *builder, const struct vendor_metric *metric)
{
	struct bound_metric *bound = bound_of(builder, metric);
	if (bound->formula)
		return NULL;
	if (bound->is_being_bound || builder->depth == REFERENCE_LIMIT)
		return error_new(
			"the formula of %s refers back to itself, or through too many others",
			metric->name);
	struct scope scope = { builder, metric, .expression = &metric->formula };
	const struct formula *formula = NULL;
	bound->is_being_bound = true;
	builder->depth++;
	struct error *err = bind_expression(&scope, bind_word, &formula);
	builder->depth--;
	bound->is_being_bound = false;
	bound->formula = err ? NULL : formula;
	bound->assumes_constants = scope.assumes_constants;
	return err;
}

static struct error *make_formula(struct builder *builder, const struct vendor_metric *metric,
				  struct recipe_metric *ret)
{
	TRY(bind_metric(builder, metric));
	ret->assumes_constants = bound_of(builder, metric)->assumes_constants;
	ret->formula = bound_of(builder, metric)->formula;
	return formula_multiply(&ret->formula, metric->scale, builder->storage);
}

/* A formula that is faulty costs only its own metric. */
static struct error *add_metric(struct builder *builder, const struct vendor_metric *metric,
				bool is_hidden)
{
	struct recipe *recipe = builder->recipe;
	struct bound_metric *bound = bound_of(builder, metric);
	if (bound->position)
		return NULL;
	struct recipe_metric made = { .name = metric->name,
				      .unit = metric->unit,
				      .vendors = metric,
				      .is_hidden = is_hidden };
	AUTO_DESTROY(error) struct error *err = make_formula(builder, metric, &made);
	if (error_is_shortage(err))
		return take_ptr(&err);
	if (err) {
		TRY_ALLOC(made.refusal = arena_strdup(builder->storage, err->message));
		TRY(formula_of_number(NAN, builder->storage, &made.formula));
	}
	TRY(recipe_add_metric(recipe, made));
	bound->position = recipe->metrics.count;
	return NULL;
}

/* The built-in models know more than some cores count. */
static struct error *has_events(struct builder *builder, const struct recipe_metric *metric,
				bool *ret)
{
	*ret = true;
	vector_for_each(name, &metric->inputs) {
		size_t instances;
		TRY(count_source_instances(builder->source,
					   recipe_event_named(builder->recipe, *name)->spelling,
					   &instances));
		*ret &= instances > 0;
	}
	return NULL;
}

/* `parent` is one more than an index in the recipe, or 0. */
static struct error *add_branch(struct builder *builder, const struct vendor_metric *metric,
				uint32_t parent, unsigned int level)
{
	struct recipe *recipe = builder->recipe;
	if (bound_of(builder, metric)->position)
		return NULL;
	TRY(add_metric(builder, metric, false));
	uint32_t position = recipe->metrics.count;
	struct recipe_metric *node = vector_last(&recipe->metrics);
	bool is_offered = true;
	if (metric->is_builtin && level > 1)
		TRY(has_events(builder, node, &is_offered));
	if (!is_offered) {
		vector_deinit(&node->inputs);
		recipe->metrics.count--;
		bound_of(builder, metric)->position = 0;
		return NULL;
	}
	node->parent = parent;
	node->level = level;
	vector_for_each(child, &builder->metrics->all) {
		if (!vendor_metric_is_part_of(child, metric->name))
			continue;
		if (level < recipe->topdown_level)
			TRY(add_branch(builder, child, position, level + 1));
		else
			recipe->metrics.items[position - 1].has_further_levels = true;
	}
	return NULL;
}

/* A threshold's names are the recipe's metrics, which are scaled, and it may add hidden ones. */
static struct error *bind_threshold_word(void *context, const char *word,
					 const struct formula **ret)
{
	struct scope *scope = context;
	struct builder *builder = scope->builder;
	const struct metric_alias *alias = find_alias(scope, word);
	const struct vendor_metric *metric = find_metric(scope, alias ? alias->name : word);
	if (!metric) {
		TRY(bind_fact(scope, word, ret));
		return *ret ? NULL : formula_of_number(NAN, builder->storage, ret);
	}
	TRY(add_metric(builder, metric, true));
	TRY(formula_of_name(bound_of(builder, metric)->position - 1, builder->storage, ret));
	return formula_multiply(ret, 1 / metric->scale, builder->storage);
}

static struct error *add_thresholds(struct builder *builder)
{
	struct recipe *recipe = builder->recipe;
	for (size_t i = 0, shown = recipe->metrics.count; i < shown; i++) {
		const struct vendor_metric *metric = recipe->metrics.items[i].vendors;
		struct scope scope = { builder, metric, .expression = &metric->threshold };
		const struct formula *threshold;
		if (metric->threshold.text &&
		    TRY_OPTIONAL(bind_expression(&scope, bind_threshold_word, &threshold)))
			recipe->metrics.items[i].threshold = threshold;
	}
	return NULL;
}

/* They are shown with the results, so that those can be worked out again elsewhere. */
static struct error *add_constants(struct builder *builder)
{
	vector_for_each(constant, &builder->constants) {
		struct recipe_metric row = { constant->name, "", .is_constant = true,
					     .assumes_constants = constant->is_assumed };
		TRY(formula_of_number(constant->value, builder->storage, &row.formula));
		TRY(recipe_add_metric(builder->recipe, row));
	}
	return NULL;
}

static bool is_wanted(const struct builder *builder, const struct vendor_request *request,
		      const struct vendor_metric *metric)
{
	for (size_t i = 0; request->words && i < request->words->count; i++) {
		if (core_metrics_match(builder->metrics, metric, request->words->items[i]))
			return true;
	}
	return request->wants_all && !metric->is_internal;
}

struct error *vendor_recipe_add(struct metric_group *group, const struct core_metrics *metrics,
				struct count_source *source, const struct vendor_request *request)
{
	AUTO(builder_deinit)
	struct builder builder = {
		.recipe = vector_add(&group->recipes),
		.storage = &group->storage,
		.metrics = metrics,
		.source = source,
		.bound = calloc(metrics->all.count + 1, sizeof(struct bound_metric)),
	};
	TRY_ALLOC(builder.recipe && builder.bound);
	*builder.recipe = (struct recipe){ .cpuid = metrics->cpuid,
					   .is_cpuid_known = !source->saved ||
							     count_source_stated_cpuid(source),
					   .core_type = metrics->core.pmu,
					   .builtin_title = metrics->builtin_title,
					   .download_command = metrics->download_command,
					   .topdown_level = request->topdown_level };
	vector_for_each(metric, &metrics->all) {
		if (request->topdown_level && core_metrics_is_root(metrics, metric))
			TRY(add_branch(&builder, metric, 0, 1));
	}
	if (!builder.recipe->metrics.count)
		builder.recipe->topdown_level = 0;
	vector_for_each(metric, &metrics->all) {
		if (is_wanted(&builder, request, metric))
			TRY(add_metric(&builder, metric, false));
	}
	group->recipes.count -= !builder.recipe->metrics.count;
	TRY(add_thresholds(&builder));
	return add_constants(&builder);
}
