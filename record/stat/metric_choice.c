#include "record/stat/metric_choice.h"

#include <strings.h>

#include "common/base/text.h"
#include "record/opening/refusal.h"
#include "record/stat/group_search.h"
#include "record/stat/plan.h"
#include "record/stat/saved_plan.h"
#include "record/stat/vendor_recipe.h"

#define VENDOR_PREFIX "vendor:"

void metric_choice_deinit(struct metric_choice *choice)
{
	vector_for_each(group, &choice->groups)
		metric_group_deinit(group);
	vector_deinit(&choice->groups);
	vector_deinit(&choice->recipes);
	vector_deinit(&choice->warnings);
	vector_deinit(&choice->vendor_words);
	metric_library_deinit(&choice->library);
	count_source_deinit(&choice->source);
	arena_deinit(&choice->storage);
}

static struct error *warn(struct metric_choice *choice, const char *text)
{
	TRY_ALLOC(text && vector_push(&choice->warnings, text));
	return NULL;
}

static struct error *load_library(struct metric_choice *choice)
{
	return choice->library.cores.count ? NULL
					   : metric_library_load(&choice->library, &choice->source);
}

static struct error *add_group(struct metric_choice *choice, const char *name)
{
	struct metric_group *group = vector_add(&choice->groups);
	TRY_ALLOC(group);
	TRY(group_search_load(name, group));
	struct group_fit fit = { .recipe = &group->recipes.items[0] };
	if (choice->source.saved)
		TRY(saved_plan_fit_group(group, choice->source.saved, &fit));
	else if (group->recipes.count > 1)
		TRY(plan_fit_group(group, &fit));
	TRY_ALLOC(vector_push(&choice->recipes, fit.recipe));
	return NULL;
}

static struct error *advise_on_files(const struct metric_choice *choice, struct error *err)
{
	const struct vendor_table *table = &choice->library.table;
	if (table->problems.count)
		err = error_advise(err, "%s", table->problems.items[0]);
	else if (choice->source.saved && !count_source_stated_cpuid(&choice->source))
		err = error_advise(err, "if the counts are another CPU's, name it in PMREC_CPUID");
	if (table->metrics.all.count)
		return error_advise(err, "'pmrec list metrics' shows the vendor's metrics");
	return error_advise(err, "the vendor's metrics need its files: %s",
			    vendor_download_command(table->cpuid));
}

static struct error *unknown_vendor_name(struct metric_choice *choice, const char *word,
					 struct error *err)
{
	struct suggestion suggestion = { .word = word };
	vector_for_each(metric, &choice->library.table.metrics.all)
		suggestion_offer(&suggestion, metric->name);
	return advise_on_files(choice, suggestion_advise(&suggestion, err));
}

static struct error *add_name(struct metric_choice *choice, const char *name)
{
	bool is_vendors = strncasecmp(name, VENDOR_PREFIX, strlen(VENDOR_PREFIX)) == 0,
	     is_group = false;
	const char *word = is_vendors ? name + strlen(VENDOR_PREFIX) : name;
	if (!is_vendors)
		TRY(group_search_has(name, &is_group));
	if (is_group)
		return add_group(choice, name);
	TRY(load_library(choice));
	if (metric_library_has(&choice->library, word)) {
		TRY_ALLOC(vector_push(&choice->vendor_words, word));
		return NULL;
	}
	if (!is_vendors && access(name, F_OK) == 0)
		return add_group(choice, name);
	struct error *err = is_vendors ? error_usage("the vendor has no metric or group '%s'", word)
				       : add_group(choice, name);
	return err ? unknown_vendor_name(choice, word, err) : NULL;
}

static struct error *explain_missing_tree(struct metric_choice *choice,
					  const struct core_metrics *core)
{
	if (choice->source.saved)
		return advise_on_files(
			choice, error_new("the counts hold no top-down events that pmrec knows%s%s",
					  core->core.pmu ? " for " : "", core->core.pmu ?: ""));
	if (!choice->source.trials.pmus.core_count) {
		struct missing_pmu missing = missing_pmu_explain();
		return error_new("top-down needs the CPU's counters: %s\n%s", missing.cause,
				 missing.remedy);
	}
	return advise_on_files(
		choice, error_new("pmrec knows no top-down events of %s that the kernel offers\n"
				  "a hypervisor may hide them",
				  core->core.pmu ?: core->cpuid));
}

static struct error *warn_of_missing_trees(struct metric_choice *choice)
{
	vector_for_each(core, &choice->library.cores) {
		if (core_metrics_have_tree(core))
			continue;
		AUTO_DESTROY(error) struct error *err = explain_missing_tree(choice, core);
		if (error_is_shortage(err) ||
		    (choice->source.saved && !metric_choice_has_tree(choice)))
			return take_ptr(&err);
		TRY(warn(choice, arena_strdup(&choice->storage, err->message)));
	}
	return NULL;
}

static struct error *warn_of_assumed_cpu(struct metric_choice *choice)
{
	const struct vendor_table *table = &choice->library.table;
	bool is_unnamed = choice->source.saved && !count_source_stated_cpuid(&choice->source);
	const char *assumed = is_unnamed && table->is_chosen_by_cpuid && table->metrics.all.count
				      ? table->cpuid
				      : NULL;
	vector_for_each(core, &choice->library.cores)
		assumed = core->is_model_assumed ? core->builtin_title : assumed;
	if (!assumed)
		return NULL;
	return warn(choice, arena_printf(&choice->storage,
					 "the counts do not name their CPU, so the formulas of %s "
					 "are assumed\nPMREC_CPUID names it",
					 assumed));
}

static struct error *add_vendors(struct metric_choice *choice, const struct vendor_request *request)
{
	TRY(load_library(choice));
	struct metric_group *group = vector_add(&choice->groups);
	TRY_ALLOC(group);
	vector_for_each(core, &choice->library.cores)
		TRY(vendor_recipe_add(group, core, &choice->source, request));
	vector_for_each(recipe, &group->recipes)
		TRY_ALLOC(vector_push(&choice->recipes, recipe));
	if (group->recipes.count)
		TRY(warn_of_assumed_cpu(choice));
	return request->topdown_level ? warn_of_missing_trees(choice) : NULL;
}

struct error *metric_choice_add(struct metric_choice *choice, const string_vector *lists,
				unsigned int topdown_level)
{
	vector_for_each(list, lists) {
		char *rest = arena_strdup(&choice->storage, *list);
		TRY_ALLOC(rest);
		while (rest)
			TRY(add_name(choice, text_trim(strsep(&rest, ","))));
	}
	if (!choice->vendor_words.count && !topdown_level)
		return NULL;
	return add_vendors(choice, &(struct vendor_request){ &choice->vendor_words,
							     .topdown_level = topdown_level });
}

struct error *metric_choice_add_all(struct metric_choice *choice)
{
	AUTO_VECTOR string_vector names = { 0 };
	TRY(group_search_list(&choice->storage, &names));
	/* A group that is faulty was not asked for. */
	vector_for_each(name, &names)
		TRY_OPTIONAL(add_group(choice, *name));
	return add_vendors(choice, &(struct vendor_request){ .wants_all = true });
}

bool metric_choice_has_tree(const struct metric_choice *choice)
{
	vector_for_each(recipe, &choice->recipes) {
		if ((*recipe)->topdown_level)
			return true;
	}
	return false;
}
