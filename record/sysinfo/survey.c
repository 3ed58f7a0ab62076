#include "record/sysinfo/survey.h"

#include <strings.h>

#include "common/base/text.h"
#include "record/opening/refusal.h"
#include "record/sysinfo/bench.h"

static void pmu_survey_deinit(struct pmu_survey *survey)
{
	vector_deinit(&survey->instances);
	vector_deinit(&survey->findings);
}

static bool are_alike(const struct pmu_survey *a, const struct pmu_survey *b)
{
	if (a->pmu->is_core || strcmp(a->pmu->family, b->pmu->family) != 0 ||
	    a->max_group_size.value != b->max_group_size.value ||
	    a->max_precise.value != b->max_precise.value)
		return false;
	for (size_t i = 0; i < a->findings.count; i++) {
		if (a->findings.items[i].answer.support != b->findings.items[i].answer.support)
			return false;
	}
	return true;
}

static struct error *add_pmu(struct survey *survey, struct pmu *pmu,
			     const struct survey_options *options)
{
	struct pmu_survey *result = vector_add(&survey->pmus);
	TRY_ALLOC(result);
	result->pmu = pmu;
	result->name = pmu->name;
	AUTO(bench_deinit) struct bench bench;
	TRY(bench_init(&bench, &survey->events, pmu));
	TRY(bench_probe(&bench, *options->names != NULL, result));
	if (options->skid)
		bench_measure_skid(&bench, result);

	if (survey->pmus.count > 1 && are_alike(result - 1, result)) {
		pmu_survey_deinit(result--);
		survey->pmus.count--;
		result->name = pmu->family;
	}
	TRY_ALLOC(vector_push(&result->instances, pmu->name));
	return NULL;
}

static struct error *unknown_pmu(const struct pmu_set *set, const char *name)
{
	if (strcasecmp(name, "cpu") == 0) {
		struct missing_pmu missing = missing_pmu_explain();
		return error_new("%s\n%s", missing.cause, missing.remedy);
	}
	struct suggestion suggestion = { .word = name };
	AUTO_BUFFER struct buffer families = { 0 };
	const char *previous = "";
	vector_for_each(pmu, &set->pmus) {
		suggestion_offer(&suggestion, (*pmu)->family);
		if (strcmp(previous, (*pmu)->family) != 0)
			buffer_printf(&families, " %s", (*pmu)->family);
		previous = (*pmu)->family;
	}
	struct error *err = suggestion_advise(&suggestion, error_usage("unknown PMU '%s'", name));
	return error_advise(err, "this machine has:%s",
			    families.size ? buffer_text(&families) : " none");
}

static bool contains(const pmu_vector *pmus, const struct pmu *pmu)
{
	vector_for_each(item, pmus) {
		if (*item == pmu)
			return true;
	}
	return false;
}

struct error *survey_init(struct survey *survey, const struct survey_options *options)
{
	*survey = (struct survey){ 0 };
	struct pmu_set *set = &survey->events.pmus;
	TRY(pmu_set_load(set));
	AUTO_VECTOR pmu_vector named = { 0 };
	for (char *const *name = options->names; *name; name++) {
		size_t before = named.count;
		TRY(pmu_set_select(set, *name, &named));
		if (named.count == before || named.items[before]->absent)
			return unknown_pmu(set, *name);
	}
	TRY(survey_machine(survey));
	/* The cores come first. */
	for (int cores = 1; cores >= 0; cores--) {
		vector_for_each(pmu, &set->pmus) {
			if ((*pmu)->is_core == cores && (!named.count || contains(&named, *pmu)))
				TRY(add_pmu(survey, *pmu, options));
		}
	}
	return pmu_set_check(set, NULL);
}

void survey_deinit(struct survey *survey)
{
	vector_for_each(pmu, &survey->pmus)
		pmu_survey_deinit(pmu);
	vector_deinit(&survey->pmus);
	vector_deinit(&survey->machine.abilities);
	event_list_deinit(&survey->events);
}
