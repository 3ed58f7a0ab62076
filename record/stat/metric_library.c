#include "record/stat/metric_library.h"

#include <math.h>

#include "common/base/text.h"
#include "record/names/builtin_models.h"
#include "record/stat/vendor_recipe.h"

#define EVENTS_FOLDER "~/.local/share/pmrec/events"
#define INTEL_CPUID "GenuineIntel"
/* With the right width, level 1 comes this close to 100%. */
#define RECOGNITION_PERCENT 3

/* How well a built-in model suits the counts. */
struct model_fit {
	/* The metrics whose events are all there: on level 1, and in all. */
	size_t roots;
	size_t metrics;
	/* For saved counts, how far level 1 is from adding up to 100%. */
	double error;
};

void metric_library_deinit(struct metric_library *library)
{
	vector_for_each(core, &library->cores)
		vector_deinit(&core->all);
	vector_deinit(&library->cores);
	vendor_table_deinit(&library->table);
}

/* By a recipe's names. This machine's events have the value 1, and what is missing is NaN. */
static struct error *find_values(const struct recipe *recipe, struct count_source *source,
				 double *ret)
{
	ret += NAME_OF_FIRST_EVENT;
	vector_for_each(event, &recipe->events) {
		size_t instances;
		struct saved_event saved = { .value = 1 };
		TRY(count_source_instances(source, event->spelling, &instances));
		if (source->saved)
			TRY(saved_counts_find(source->saved, event->spelling, &saved));
		*ret++ = !instances ? NAN : isnan(saved.value) ? 0 : saved.value;
	}
	return NULL;
}

static struct error *try_model(const struct builtin_model *model, const struct core_metrics *core,
			       struct count_source *source, struct model_fit *ret)
{
	AUTO_VECTOR vendor_metric_vector metrics = { 0 };
	TRY(builtin_model_add_metrics(model, &metrics));
	struct core_metrics trial = { core->core, core->cpuid, .all = metrics };
	AUTO_METRIC_GROUP struct metric_group group = { 0 };
	TRY(vendor_recipe_add(&group, &trial, source,
			      &(struct vendor_request){ .topdown_level = TOPDOWN_LEVEL_LIMIT }));
	const struct recipe *recipe = &group.recipes.items[0];
	AUTO_FREE double *values =
		calloc(NAME_OF_FIRST_EVENT + recipe->events.count, sizeof(*values));
	TRY_ALLOC(values);
	TRY(find_values(recipe, source, values));
	double total = 0;
	vector_for_each(metric, &recipe->metrics) {
		bool is_complete = metric->level && !metric->refusal;
		vector_for_each(name, &metric->inputs)
			is_complete &= !isnan(values[*name]);
		ret->metrics += is_complete;
		ret->roots += is_complete && metric->level == 1;
		total += is_complete && metric->level == 1
				 ? formula_evaluate(metric->formula, values)
				 : 0;
	}
	ret->error = fabs(total - 100);
	return NULL;
}

/*
 * AMD's generations have the same events but differ in width, and only the right width makes level
 * 1 add up. So their saved counts tell the model, which those of other vendors do not.
 */
static bool can_be_recognized(const struct builtin_model *model, const struct count_source *source)
{
	return source->saved && !count_source_stated_cpuid(source) &&
	       text_starts_with(model->cpuid ?: "", "AuthenticAMD");
}

static struct error *choose_model(struct core_metrics *core, struct count_source *source)
{
	const struct builtin_model *best = NULL;
	struct model_fit best_fit = { 0 };
	for (const struct builtin_model *model = builtin_models; model->title; model++) {
		bool is_guess = can_be_recognized(model, source);
		bool is_for_cpu = false;
		if (model->cpuid)
			TRY(cpuid_match(model->cpuid, core->cpuid, &is_for_cpu));
		if (model->cpuid ? !(is_guess || is_for_cpu) ||
					   !vendor_unit_is_for(model->unit, core->core)
				 : best != NULL)
			continue;
		struct model_fit fit = { 0 };
		TRY(try_model(model, core, source, &fit));
		bool is_better = best ? is_guess && fit.roots >= best_fit.roots &&
						 (fit.error < best_fit.error ||
						  (fit.error == best_fit.error &&
						   fit.metrics > best_fit.metrics))
				      : fit.roots > 0;
		if (is_better) {
			best = model;
			best_fit = fit;
		}
	}
	if (!best)
		return NULL;
	core->builtin_title = best->title;
	bool is_unnamed = source->saved && !count_source_stated_cpuid(source);
	bool is_recognized =
		can_be_recognized(best, source) && best_fit.error < RECOGNITION_PERCENT;
	core->is_model_assumed = is_unnamed && best->cpuid && best->width && !is_recognized;
	/* This machine's CPU then says nothing about which files to get. */
	if (is_unnamed && core->download_command)
		core->download_command =
			vendor_download_command(strstr(best->title, "Intel") ? INTEL_CPUID : "");
	return builtin_model_add_metrics(best, &core->all);
}

/* Some files define a metric twice. */
static bool has_name(const struct core_metrics *core, const char *name)
{
	vector_for_each(metric, &core->all) {
		if (strcmp(metric->name, name) == 0)
			return true;
	}
	return false;
}

static struct error *add_core(struct metric_library *library, struct count_source *source,
			      struct core_type type)
{
	struct core_metrics *core = vector_add(&library->cores);
	TRY_ALLOC(core);
	*core = (struct core_metrics){ type, .cpuid = library->table.cpuid };
	if (!library->table.metrics.all.count)
		core->download_command = vendor_download_command(core->cpuid);
	vector_for_each(metric, &library->table.metrics.all) {
		if (vendor_unit_is_for(metric->core_type ?: "cpu", type) &&
		    !has_name(core, metric->name))
			TRY_ALLOC(vector_push(&core->all, *metric));
	}
	bool has_counts = source->saved || source->trials.pmus.core_count;
	return has_counts && !core_metrics_have_tree(core) ? choose_model(core, source) : NULL;
}

struct error *metric_library_load(struct metric_library *library, struct count_source *source)
{
	library->table.wants_metrics = true;
	library->table.cpuid = count_source_stated_cpuid(source);
	TRY(vendor_table_load(&library->table));
	AUTO_VECTOR core_type_vector types = { 0 };
	TRY(count_source_core_types(source, &types));
	vector_for_each(type, &types)
		TRY(add_core(library, source, *type));
	return NULL;
}

bool metric_library_has(const struct metric_library *library, const char *word)
{
	vector_for_each(core, &library->cores) {
		vector_for_each(metric, &core->all) {
			if (core_metrics_match(core, metric, word))
				return true;
		}
	}
	return false;
}

const char *vendor_download_command(const char *cpuid)
{
	if (text_starts_with(cpuid, INTEL_CPUID))
		return "git clone --depth 1 https://github.com/intel/perfmon " EVENTS_FOLDER;
	return "git clone --depth 1 --filter=blob:none --sparse "
	       "https://github.com/torvalds/linux " EVENTS_FOLDER " && git -C " EVENTS_FOLDER
	       " sparse-checkout set tools/perf/pmu-events";
}
