#include "common/dwarf/debug_info.h"

#include "common/dwarf/unit.h"
#include "common/parallel.h"

enum part {
	PART_INFO,
	PART_LINE,
	PART_STRINGS,
	PART_ABBREV,
	PART_LINE_STRINGS,
	PART_STRING_OFFSETS,
	PART_ADDRESSES,
	PART_RANGES,
	PART_RANGE_LISTS,
	PART_COUNT,
};

struct unit_range {
	uint64_t start_vaddr, end_vaddr;
	uint64_t unit;
};

struct debug_info {
	const struct binary *binary;
	/* NULL if the DWARF is in the binary itself. */
	struct binary *debug_file;
	struct dwarf_source source;
	/* In the order of the units. clang writes no .debug_aranges, so they are collected here. */
	VECTOR(struct unit_range) ranges;
	bool needs_package;
	struct unit_reader readers[PARALLEL_MAX_WORKERS];
	struct error *warning;
};

static struct error *load_image(struct image *image, const struct binary *file)
{
	static const char *const names[PART_COUNT] = {
		".debug_info",	 ".debug_line",	    ".debug_str",
		".debug_abbrev", ".debug_line_str", ".debug_str_offsets",
		".debug_addr",	 ".debug_ranges",   ".debug_rnglists",
	};
	struct image_part parts[PART_COUNT];
	for (size_t i = 0; i < PART_COUNT; i++)
		parts[i] =
			(struct image_part){ names[i], .section = binary_section(file, names[i]) };
	/* libdw refuses a file with nothing but strings, which is all that dwz may have moved. */
	if (!parts[PART_LINE].section)
		parts[PART_LINE].bytes = span_of("", 1);
	return image_init(image, file, parts, PART_COUNT, parallel_workers());
}

static void warn(struct debug_info *info, struct error *problem)
{
	info->warning = error_first(
		info->warning, error_wrap(problem, "inlined calls or lines of %s are incomplete",
					  info->binary->path));
}

static struct error *load_shared_image(struct debug_info *info, const struct locator *locator,
				       const struct binary *file)
{
	if (binary_section(file, ".debug_sup"))
		return error_new("pmrec cannot read the supplementary file that .debug_sup names");
	AUTO_DESTROY(binary) struct binary *shared = NULL;
	TRY(locator_find_shared_dwarf(locator, file, &shared));
	return shared ? load_image(&info->source.shared_image, shared) : NULL;
}

static struct error *index_units(struct debug_info *info)
{
	Dwarf *dwarf = unit_reader_open(&info->readers[0], &info->source);
	Dwarf_CU *unit = NULL;
	Dwarf_Die root;
	int status;
	while ((status = dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL)) == 0) {
		if (!root.addr)
			continue;
		info->needs_package |= split_unit_name(&root) != NULL;
		Dwarf_Addr base, start, end;
		for (ptrdiff_t next = 0;
		     (next = dwarf_ranges(&root, next, &base, &start, &end)) > 0;) {
			struct unit_range range = { start, end, dwarf_dieoffset(&root) };
			if (starts_in_code(info->binary, start))
				TRY_ALLOC(vector_push(&info->ranges, range));
		}
	}
	if (status < 0)
		warn(info, error_new("its debug information is damaged: %s", dwarf_errmsg(-1)));
	return NULL;
}

struct error *debug_info_open(const struct binary *binary, const struct locator *locator,
			      struct debug_info **ret)
{
	AUTO_DESTROY(debug_info) struct debug_info *info = calloc(1, sizeof(*info));
	TRY_ALLOC(info);
	info->binary = binary;
	if (!binary_has_content(binary, DEBUG_DWARF))
		TRY(locator_find_debug_file(locator, binary, DEBUG_DWARF, &info->debug_file));
	const struct binary *file = info->debug_file ?: binary;

	struct dwarf_source *source = &info->source;
	TRY(load_image(&source->image, file));
	const struct span *parts = source->image.contents;
	source->lines = (struct line_sections){ parts[PART_LINE], parts[PART_LINE_STRINGS],
						parts[PART_STRINGS] };
	source->split = (struct split_context){ binary, locator, parts[PART_ADDRESSES],
						.ranges = parts[PART_RANGES] };
	warn(info, load_shared_image(info, locator, file));
	TRY(index_units(info));
	*ret = take_ptr(&info);
	return NULL;
}

void debug_info_destroy(struct debug_info *info)
{
	if (!info)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(info->readers); i++)
		unit_reader_deinit(&info->readers[i]);
	arena_deinit(&info->source.split.package.storage);
	image_deinit(&info->source.image);
	image_deinit(&info->source.shared_image);
	binary_destroy(info->debug_file);
	vector_deinit(&info->ranges);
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

struct error *debug_info_resolve(struct debug_info *info, const uint64_t *file_offsets,
				 size_t count, enum source_detail detail, unsigned int workers,
				 struct source_chain *ret)
{
	AUTO(batch_deinit) struct batch batch = { info, detail, .results = ret };
	for (size_t i = 0; i < count; i++) {
		ret[i] = (struct source_chain){ 0 };
		struct query query = { .unit = NO_UNIT, .index = i };
		if (binary_offset_to_vaddr(info->binary, file_offsets[i], &query.elf_vaddr))
			TRY_ALLOC(vector_push(&batch.queries, query));
	}
	if (!batch.queries.count)
		return NULL;
	TRY(group_by_unit(&batch));
	if (detail == SOURCE_INLINES && info->needs_package) {
		info->needs_package = false;
		TRY(split_context_load_package(&info->source.split, info->binary));
		if (info->debug_file)
			TRY(split_context_load_package(&info->source.split, info->debug_file));
	}
	TRY(parallel_for(batch.groups.count, MIN(workers, PARALLEL_MAX_WORKERS), answer_group,
			 &batch));
	for (size_t i = 0; i < ARRAY_SIZE(info->readers); i++)
		warn(info, take_ptr(&info->readers[i].problem));
	return NULL;
}

const char *debug_info_warning(const struct debug_info *info)
{
	return info->warning ? info->warning->message : NULL;
}
