#include "common/binary/dwarf/debug_info.h"

#include "common/base/parallel.h"
#include "common/binary/dwarf/go_lines.h"
#include "common/binary/dwarf/unit_index.h"

struct debug_info {
	const struct binary *binary;
	const struct locator *locator;
	/* NULL if the DWARF is in the binary itself. */
	struct binary *debug_file;
	struct dwarf_source source;
	unit_range_vector ranges;
	bool needs_package, with_locations;
	size_t batch_count;
	struct unit_reader readers[PARALLEL_MAX_WORKERS];
	struct error *warning;
	/* If it has functions, it stands in for DWARF. */
	struct go_table go_table;
	struct arena go_storage;
};

static struct error *warn(struct debug_info *info, struct error *problem)
{
	problem = error_wrap(problem, "inlined calls or lines of %s are incomplete",
			     info->binary->path);
	if (error_is_shortage(problem))
		return problem;
	info->warning = error_first(info->warning, problem);
	return NULL;
}

static struct error *load_source(struct debug_info *info)
{
	struct dwarf_source *source = &info->source;
	TRY(dwarf_source_init(source, info->debug_file ?: info->binary, info->with_locations));
	const struct span *parts = source->image.contents;
	source->split = (struct split_context){ info->binary, info->locator, parts[PART_ADDRESSES],
						.ranges = parts[PART_RANGES] };
	/* Split units cannot do without that section. */
	info->needs_package = parts[PART_ADDRESSES].size != 0;
	return warn(info, dwarf_source_load_shared(source, info->locator));
}

static void unload_source(struct debug_info *info)
{
	for (size_t i = 0; i < ARRAY_SIZE(info->readers); i++)
		unit_reader_close(&info->readers[i]);
	dwarf_source_deinit(&info->source);
}

static struct error *index_units(struct debug_info *info)
{
	TRY(load_source(info));
	struct unit_reader *reader = &info->readers[0];
	return unit_reader_note(
		reader, unit_index_collect(&info->source, info->binary, reader, &info->ranges));
}

static struct error *load_go_table(struct debug_info *info)
{
	TRY(go_module_load(info->binary, true, &info->go_storage, &info->go_table));
	if (info->go_table.function_data.size)
		return NULL;
	return warn(info, error_new("its Go lays out inlined calls in a way that pmrec does not "
				    "know\nlink it without -w, so that it has DWARF"));
}

static struct error *open_info(const struct binary *binary, const struct locator *locator,
			       bool with_locations, struct debug_info **ret)
{
	AUTO_DESTROY(debug_info) struct debug_info *info = calloc(1, sizeof(*info));
	TRY_ALLOC(info);
	info->binary = binary;
	info->locator = locator;
	info->with_locations = with_locations;
	struct error *missing = NULL;
	if (!binary_has_content(binary, DEBUG_DWARF))
		missing = locator_find_debug_file(locator, binary, DEBUG_DWARF, &info->debug_file);
	if (missing && (error_is_shortage(missing) || with_locations || !binary_is_go(binary)))
		return missing;
	TRY(error_discard(missing) ? load_go_table(info) : index_units(info));
	*ret = take_ptr(&info);
	return NULL;
}

struct error *debug_info_open(const struct binary *binary, const struct locator *locator,
			      struct debug_info **ret)
{
	return open_info(binary, locator, false, ret);
}

struct error *debug_info_open_variables(const struct binary *binary, const struct locator *locator,
					struct debug_info **ret)
{
	return open_info(binary, locator, true, ret);
}

void debug_info_destroy(struct debug_info *info)
{
	if (!info)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(info->readers); i++)
		unit_reader_deinit(&info->readers[i]);
	dwarf_source_deinit(&info->source);
	binary_destroy(info->debug_file);
	vector_deinit(&info->ranges);
	arena_deinit(&info->go_storage);
	error_destroy(info->warning);
	free(info);
}

struct batch {
	struct debug_info *info;
	enum source_detail detail;
	VECTOR(struct query) queries;
	/* The queries of each unit. */
	VECTOR(struct queries) groups;
	struct source_chain *results;
	unit_visitor *visitor;
	void *context;
};

static void batch_deinit(struct batch *batch)
{
	vector_deinit(&batch->queries);
	vector_deinit(&batch->groups);
}

static int compare_queries(const void *left, const void *right)
{
	const struct query *a = left, *b = right;
	return COMPARE(a->unit, b->unit) ?: COMPARE(a->elf_vaddr, b->elf_vaddr);
}

/* Several units can claim an inline function. The linker kept the first one's copy. */
static struct error *group_by_unit(struct batch *batch)
{
	const struct binary *binary = batch->info->binary;
	struct queries all = { binary, batch->queries.items, batch->queries.count };
	vector_sort(&all, compare_queries);
	vector_for_each(range, &batch->info->ranges) {
		for (struct query *query = queries_from(&all, range->start_vaddr);
		     query_is_before(&all, query, range->end_vaddr); query++)
			query->unit = MIN(query->unit, range->unit);
	}
	vector_sort(&all, compare_queries);
	vector_for_each(query, &all) {
		if (query->unit == NO_UNIT)
			break;
		if (query == all.items || query[-1].unit != query->unit)
			TRY_ALLOC(
				vector_push(&batch->groups, (struct queries){ binary, query, 0 }));
		vector_last(&batch->groups)->count++;
	}
	return NULL;
}

static struct error *answer_group(void *context, size_t index, unsigned int worker)
{
	struct batch *batch = context;
	return unit_reader_answer(&batch->info->readers[worker], &batch->info->source,
				  &batch->groups.items[index], batch->detail, batch->results);
}

static struct error *prepare_batch(struct batch *batch)
{
	struct debug_info *info = batch->info;
	TRY(group_by_unit(batch));
	if (!info->source.image.data)
		TRY(load_source(info));
	if (batch->detail == SOURCE_INLINES && info->needs_package) {
		info->needs_package = false;
		TRY(split_context_load_package(&info->source.split, info->binary));
		if (info->debug_file)
			TRY(split_context_load_package(&info->source.split, info->debug_file));
	}
	return NULL;
}

struct error *debug_info_resolve(struct debug_info *info, const uint64_t *file_offsets,
				 size_t count, enum source_detail detail, unsigned int workers,
				 struct source_chain *ret)
{
	AUTO(batch_deinit) struct batch batch = { info, detail, .results = ret };
	for (size_t i = 0; i < count; i++) {
		ret[i] = (struct source_chain){ 0 };
		struct query query = { .unit = NO_UNIT, .index = i };
		if (!binary_offset_to_vaddr(info->binary, file_offsets[i], &query.elf_vaddr))
			continue;
		if (info->go_table.function_count)
			TRY(go_lines_resolve(&info->go_table, query.elf_vaddr, detail,
					     &info->go_storage, &ret[i]));
		else
			TRY_ALLOC(vector_push(&batch.queries, query));
	}
	if (!batch.queries.count)
		return NULL;
	TRY(prepare_batch(&batch));
	TRY(parallel_for(batch.groups.count, MIN(workers, PARALLEL_MAX_WORKERS), answer_group,
			 &batch));
	for (size_t i = 0; i < ARRAY_SIZE(info->readers); i++)
		TRY(warn(info, take_ptr(&info->readers[i].problem)));
	/* Most commands ask once, and then need the memory. One that asks again will go on. */
	if (info->batch_count++ == 0)
		unload_source(info);
	return NULL;
}

static struct error *visit_group(void *context, size_t index, unsigned int worker)
{
	struct batch *batch = context;
	struct unit_reader *reader = &batch->info->readers[worker];
	struct unit_visit visit = { &batch->groups.items[index], .worker = worker };
	return unit_reader_note(reader, unit_reader_visit(reader, &batch->info->source, visit,
							  batch->visitor, batch->context));
}

struct error *debug_info_visit_units(struct debug_info *info, const u64_vector *file_offsets,
				     unit_visitor *visitor, void *context)
{
	AUTO(batch_deinit)
	struct batch batch = { info, SOURCE_INLINES, .visitor = visitor, .context = context };
	for (size_t i = 0; i < file_offsets->count; i++) {
		struct query query = { .unit = NO_UNIT, .index = i };
		if (binary_offset_to_vaddr(info->binary, file_offsets->items[i], &query.elf_vaddr))
			TRY_ALLOC(vector_push(&batch.queries, query));
	}
	if (!batch.queries.count)
		return NULL;
	TRY(prepare_batch(&batch));
	TRY(parallel_for(batch.groups.count, parallel_workers(), visit_group, &batch));
	struct error *err = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(info->readers); i++)
		err = error_first(err, take_ptr(&info->readers[i].problem));
	return err;
}

const char *debug_info_warning(const struct debug_info *info)
{
	return info->warning ? info->warning->message : NULL;
}
