#include "common/binary/accesses/access_names.h"

#include <pthread.h>

#include "common/base/parallel.h"
#include "common/binary/accesses/tracking.h"
#include "common/binary/dwarf/debug_info.h"

/* One thread's room to work in. */
struct worker {
	struct routine routine;
	struct function_variables variables;
	struct hints hints;
	type_place_vector places;
	struct buffer field;
};

struct resolution {
	const struct access_batch *batch;
	struct debug_info *debug_info;
	struct symtab *symtab;
	/* Guards the batch's names. */
	pthread_mutex_t lock;
	struct worker workers[PARALLEL_MAX_WORKERS];
};

static void resolution_deinit(struct resolution *resolution)
{
	for (size_t i = 0; i < ARRAY_SIZE(resolution->workers); i++) {
		struct worker *worker = &resolution->workers[i];
		routine_deinit(&worker->routine);
		vector_deinit(&worker->variables.placements);
		hints_deinit(&worker->hints);
		vector_deinit(&worker->places);
		buffer_deinit(&worker->field);
	}
	symtab_destroy(resolution->symtab);
	debug_info_destroy(resolution->debug_info);
	pthread_mutex_destroy(&resolution->lock);
}

/* NULL when memory runs out. */
static const char *keep_name(struct resolution *resolution, struct span text)
{
	uint32_t id;
	pthread_mutex_lock(&resolution->lock);
	struct intern_table *names = resolution->batch->names;
	const char *kept = intern(names, text, &id) ? intern_text(names, id) : NULL;
	pthread_mutex_unlock(&resolution->lock);
	return kept;
}

static struct error *name_access(struct resolution *resolution, struct worker *worker,
				 struct type_table *types, uint32_t step, struct access_name *ret)
{
	ret->outcome = step == NO_STEP ? ACCESS_NONE : ACCESS_UNTYPED;
	if (step >= worker->places.count || !worker->places.items[step].type)
		return NULL;
	buffer_clear(&worker->field);
	struct data_type *type =
		layout_locate(types, worker->places.items[step],
			      worker->routine.steps.items[step].operation.access.size,
			      &worker->field)
			.outer;
	TRY(buffer_check(&worker->field));
	if (!type)
		return NULL;
	TRY_ALLOC(ret->type = keep_name(resolution, span_of_string(type_full_name(types, type))));
	TRY_ALLOC(ret->field = keep_name(resolution, span_of_string(buffer_text(&worker->field))));
	ret->outcome = *ret->field || type->kind != TYPE_RECORD ? ACCESS_NAMED : ACCESS_TYPE_ONLY;
	return NULL;
}

static struct error *study_function(struct worker *worker, struct unit_variables *unit,
				    const struct access_query *query, uint64_t elf_vaddr)
{
	TRY(routine_load(&worker->routine, unit->binary, query->function_offset,
			 query->function_size));
	TRY(unit_find_locals(unit, elf_vaddr, &worker->variables));
	TRY(hints_load(&worker->hints, &worker->routine, &worker->variables));
	struct function_facts facts = { unit, &worker->routine, &worker->variables,
					&worker->hints };
	return tracking_find_places(&facts, &worker->places);
}

static struct error *answer(struct resolution *resolution, struct worker *worker,
			    struct type_table *types, uint64_t elf_vaddr,
			    struct access_query *query)
{
	const struct routine *routine = &worker->routine;
	uint32_t step = routine_find(routine, elf_vaddr);
	if (step == NO_STEP)
		return NULL;
	bool accesses = operation_accesses_memory(&routine->steps.items[step].operation);
	TRY(name_access(resolution, worker, types, accesses ? step : NO_STEP, &query->own));
	return name_access(resolution, worker, types, routine_charged_access(routine, step),
			   &query->charged);
}

static struct error *answer_unit(void *context, const struct unit_visit *visit)
{
	struct resolution *resolution = context;
	struct worker *worker = &resolution->workers[visit->worker];
	AUTO(unit_variables_deinit)
	struct unit_variables unit = { resolution->batch->binary, resolution->symtab,
				       .base_vaddr = visit->base_vaddr };
	TRY(unit_variables_load(&unit, visit->root));
	const struct access_query *studied = NULL;
	vector_for_each(asked, visit->queries) {
		struct access_query *query = &resolution->batch->queries[asked->index];
		if (query->own.outcome != ACCESS_UNDESCRIBED)
			continue;
		if (!studied || studied->function_offset != query->function_offset)
			TRY(study_function(worker, &unit, query, asked->elf_vaddr));
		studied = query;
		TRY(answer(resolution, worker, &unit.types, asked->elf_vaddr, query));
	}
	TRY_ALLOC(!unit.types.failed);
	return NULL;
}

struct error *access_names_resolve(const struct access_batch *batch)
{
	AUTO(resolution_deinit)
	struct resolution resolution = { batch, .lock = PTHREAD_MUTEX_INITIALIZER };
	TRY(debug_info_open_variables(batch->binary, batch->locator, &resolution.debug_info));
	TRY(routine_prepare(&resolution.workers[0].routine, batch->binary->arch));
	TRY_OPTIONAL(symtab_load(batch->binary, batch->locator, &resolution.symtab));
	AUTO_VECTOR u64_vector offsets = { 0 };
	for (size_t i = 0; i < batch->count; i++)
		TRY_ALLOC(vector_push(&offsets, batch->queries[i].offset));
	return debug_info_visit_units(resolution.debug_info, &offsets, answer_unit, &resolution);
}
