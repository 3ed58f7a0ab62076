#include "record/stat/count_source.h"

#include <math.h>
#include <strings.h>

#include "record/pmu/generic.h"
#include "record/stat/constants.h"

void count_source_deinit(struct count_source *source)
{
	vector_deinit(&source->constants);
	event_list_deinit(&source->trials);
	arena_deinit(&source->storage);
}

struct error *count_source_core_types(struct count_source *source, core_type_vector *ret)
{
	for (const char *const *name = saved_core_types; source->saved && *name; name++) {
		if (saved_counts_have_pmu(source->saved, *name))
			TRY_ALLOC(vector_push(ret, (struct core_type){ *name, !ret->count }));
	}
	if (!source->saved)
		TRY(pmu_set_load(&source->trials.pmus));
	for (size_t i = 0; !source->saved && i < source->trials.pmus.pmus.count; i++) {
		const struct pmu *pmu = source->trials.pmus.pmus.items[i];
		if (pmu->is_core)
			TRY_ALLOC(vector_push(ret, core_type_of_pmu(pmu)));
	}
	TRY_ALLOC(ret->count || vector_push(ret, (struct core_type){ NULL, true }));
	/* The type of CPU 0 comes first. It is the big one on Intel. */
	vector_for_each(core, ret) {
		struct core_type first = ret->items[0];
		if (core->has_first_cpu) {
			ret->items[0] = *core;
			*core = first;
		}
	}
	return NULL;
}

const char *count_source_stated_cpuid(const struct count_source *source)
{
	const char *chosen = getenv("PMREC_CPUID");
	return chosen && *chosen ? chosen : source->saved ? source->saved->cpuid : NULL;
}

static bool may_be_core_event(struct event_name name)
{
	struct generic_event generic;
	return !*name.pmu && strncasecmp(name.name, "UNC_", strlen("UNC_")) != 0 &&
	       !(generic_event_find(name.name, &generic) && generic.type == PERF_TYPE_SOFTWARE);
}

struct error *count_source_spell(struct count_source *source, const char *published,
				 struct core_type core, const char **ret)
{
	struct event_name name;
	TRY(event_name_parse(published, &source->storage, &name));
	const char *written_pmu = name.pmu;
	if (core.pmu && may_be_core_event(name))
		name.pmu = core.pmu;
	/* With its small cores switched off, a hybrid CPU has one PMU, named cpu. */
	if (!core.pmu && strcmp(name.pmu, "cpu_core") == 0)
		name.pmu = "";
	*ret = source->saved && name.pmu == written_pmu ? arena_strdup(&source->storage, published)
							: event_name_spell(name, &source->storage);
	TRY_ALLOC(*ret);
	return NULL;
}

static struct error *count_own_instances(struct count_source *source, const char *spelling,
					 size_t *ret)
{
	struct event_list *list = &source->trials;
	list->events.count = *ret = 0;
	if (!TRY_OPTIONAL(event_list_parse(list, spelling)))
		return NULL;
	vector_for_each(event, &list->events)
		*ret += (*event)->pmu || !event_is_on_core_pmu(*event);
	return NULL;
}

struct error *count_source_instances(struct count_source *source, const char *spelling, size_t *ret)
{
	if (!source->saved)
		return count_own_instances(source, spelling, ret);
	struct saved_event event;
	TRY(saved_counts_find(source->saved, spelling, &event));
	*ret = event.name && !event.unsupported;
	return NULL;
}

static struct error *read_own_constant(struct count_source *source, const char *name,
				       struct core_type core, double *ret)
{
	if (!text_starts_with(name, SOURCE_COUNT))
		return constant_read(name, core.pmu, source->whole_cpus, ret);
	const char *argument = name + strlen(SOURCE_COUNT);
	const char *spelling =
		arena_copy(&source->storage, span_of(argument, strcspn(argument, ")")));
	TRY_ALLOC(spelling);
	size_t count;
	TRY(count_own_instances(source, spelling, &count));
	*ret = count ? (double)count : NAN;
	return NULL;
}

struct error *count_source_constant(struct count_source *source, const char *name,
				    struct core_type core, struct machine_constant *ret)
{
	/* Each type of core has its own width. */
	bool is_per_core = !source->saved && core.pmu && strcmp(name, CONSTANT_SLOTS) == 0;
	vector_for_each(known, &source->constants) {
		*ret = *known;
		if (!is_per_core && strcmp(known->name, name) == 0)
			return NULL;
	}
	struct saved_event stated = { 0 };
	if (source->saved)
		TRY(saved_counts_find(source->saved, name, &stated));
	*ret = (struct machine_constant){ arena_strdup(&source->storage, name),
					  .value = stated.value };
	if (!stated.name)
		TRY(read_own_constant(source, name, core, &ret->value));
	ret->is_assumed = source->saved && !stated.name && !isnan(ret->value);
	TRY_ALLOC(ret->name && vector_push(&source->constants, *ret));
	return NULL;
}
