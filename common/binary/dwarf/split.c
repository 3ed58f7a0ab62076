#include "common/binary/dwarf/split.h"

#include <dwarf.h>

#include "common/base/cursor.h"
#include "common/binary/elf/section.h"

/*
 * No linker has seen a .dwo file, so with -fdebug-types-section each unit is still in a section of
 * its own. This joins the sections of one name, as a linker would.
 */
static struct error *load_joined(const struct binary *binary, const char *name,
				 struct arena *storage, struct span *ret)
{
	size_t total = 0, size;
	vector_for_each(section, &binary->sections) {
		if (!section_holds(section, name))
			continue;
		TRY(section_measure(binary, section, &size));
		if ((total += size) > BINARY_MAX_READ)
			return error_new("the sections %s of %s are too large", name, binary->path);
	}
	uint8_t *bytes = arena_alloc(storage, total + 1);
	TRY_ALLOC(bytes);
	*ret = span_of(bytes, 0);
	vector_for_each(section, &binary->sections) {
		if (!section_holds(section, name))
			continue;
		TRY(section_measure(binary, section, &size));
		size = MIN(size, total - ret->size);
		TRY(section_read(binary, section, size, bytes + ret->size));
		ret->size += size;
	}
	return NULL;
}

static struct error *split_file_load(struct split_file *file, const char *path)
{
	static const char *const names[SPLIT_SECTION_COUNT] = {
		".debug_info.dwo",     ".debug_abbrev.dwo",   ".debug_str_offsets.dwo",
		".debug_rnglists.dwo", ".debug_str.dwo",      ".debug_cu_index",
		".debug_loc.dwo",      ".debug_loclists.dwo",
	};
	AUTO_DESTROY(binary) struct binary *binary = NULL;
	TRY(binary_open(path, &binary));
	for (size_t i = 0; i < SPLIT_SECTION_COUNT; i++)
		TRY(load_joined(binary, names[i], &file->storage, &file->sections[i]));
	return NULL;
}

struct error *split_context_load_package(struct split_context *context, const struct binary *file)
{
	AUTO_ARENA struct arena storage = { 0 };
	AUTO_VECTOR string_vector paths = { 0 };
	const char *name = arena_printf(&storage, "%s.dwp", file->path);
	TRY_ALLOC(name);
	TRY(locator_list_split_dwarf(context->locator, context->binary, name, &storage, &paths));
	struct split_file *package = &context->package;
	for (size_t i = 0; i < paths.count && !package->sections[SPLIT_INDEX].size; i++)
		TRY(error_only_shortage(split_file_load(package, paths.items[i])));
	return NULL;
}

static uint32_t u32_at(struct span words, uint64_t index)
{
	struct cursor cur = cursor_of(words);
	cursor_array(&cur, index, sizeof(uint32_t));
	return cursor_u32(&cur);
}

/* The section that a column of a package's index is about, or SPLIT_SECTION_COUNT. */
static enum split_section section_of_column(uint32_t column, uint32_t version)
{
	switch (column) {
	case DW_SECT_INFO:
		return SPLIT_INFO;
	case DW_SECT_ABBREV:
		return SPLIT_ABBREV;
	case DW_SECT_STR_OFFSETS:
		return SPLIT_STRING_OFFSETS;
	case DW_SECT_LOCLISTS:
		return version == 5 ? SPLIT_LOCATION_LISTS : SPLIT_LOCATIONS;
	default:
		return column == DW_SECT_RNGLISTS && version == 5 ? SPLIT_RANGE_LISTS
								  : SPLIT_SECTION_COUNT;
	}
}

/* Narrows a package's sections to one unit's share of each. */
static bool select_unit(struct span sections[SPLIT_SECTION_COUNT], uint64_t id)
{
	struct cursor cur = cursor_of(sections[SPLIT_INDEX]);
	uint32_t version = cursor_u32(&cur);
	uint64_t columns = cursor_u32(&cur), units = cursor_u32(&cur), slots = cursor_u32(&cur);
	struct span ids = cursor_array(&cur, slots, sizeof(uint64_t));
	struct span rows = cursor_array(&cur, slots, sizeof(uint32_t));
	/* The offsets have a first row more, which names the columns. */
	struct span offsets = cursor_array(&cur, (units + 1) * columns, sizeof(uint32_t));
	struct span sizes = cursor_array(&cur, units * columns, sizeof(uint32_t));
	uint64_t row = 0;
	for (uint64_t i = 0; i < slots && !cur.failed && !row; i++)
		row = span_u64_at(ids, i) == id ? u32_at(rows, i) : 0;

	for (uint64_t i = 0; row && i < columns; i++) {
		enum split_section section = section_of_column(u32_at(offsets, i), version);
		if (section == SPLIT_SECTION_COUNT)
			continue;
		struct cursor whole = cursor_of(sections[section]);
		cursor_seek(&whole, u32_at(offsets, row * columns + i));
		sections[section] = cursor_bytes(&whole, u32_at(sizes, (row - 1) * columns + i));
	}
	return row;
}

static uint64_t unit_id(Dwarf_CU *unit)
{
	uint64_t id = 0;
	dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	return id;
}

static struct span tail(struct span bytes, uint64_t start)
{
	struct cursor cur = cursor_of(bytes);
	cursor_seek(&cur, start);
	return cursor_rest(&cur);
}

/* Fails if the file does not hold the skeleton's unit. */
static struct error *open_from(struct split_unit *unit, const struct split_file *file,
			       const struct split_context *context, Dwarf_Die *skeleton)
{
	uint64_t id = unit_id(skeleton->cu);
	struct split_file own = *file;
	if (own.sections[SPLIT_INDEX].size && !select_unit(own.sections, id))
		return error_new("the package lacks the unit");

	/*
	 * The skeleton's tables are cut to begin at this unit's share, so that no base is needed.
	 */
	uint64_t address_base = entry_number(skeleton, DW_AT_addr_base)
					?: entry_number(skeleton, DW_AT_GNU_addr_base);
	uint64_t ranges_base = entry_number(skeleton, DW_AT_GNU_ranges_base);
	const struct image_part parts[] = {
		{ ".debug_info", .bytes = own.sections[SPLIT_INFO] },
		{ ".debug_abbrev", .bytes = own.sections[SPLIT_ABBREV] },
		{ ".debug_str_offsets", .bytes = own.sections[SPLIT_STRING_OFFSETS] },
		{ ".debug_rnglists", .bytes = own.sections[SPLIT_RANGE_LISTS] },
		{ ".debug_loc", .bytes = own.sections[SPLIT_LOCATIONS] },
		{ ".debug_loclists", .bytes = own.sections[SPLIT_LOCATION_LISTS] },
		{ ".debug_str", .bytes = own.sections[SPLIT_STRINGS] },
		{ ".debug_addr", .bytes = tail(context->addresses, address_base) },
		{ ".debug_ranges", .bytes = tail(context->ranges, ranges_base) },
	};
	TRY(image_init(&unit->image, context->binary, parts, ARRAY_SIZE(parts), 1));
	if (!dwarf_handle_init(&unit->handle, &unit->image))
		return damaged_unit();
	for (Dwarf_CU *next = NULL; dwarf_get_units(unit->handle.dwarf, next, &next, NULL, NULL,
						    &unit->root, NULL) == 0;) {
		if (unit_id(next) == id)
			return NULL;
	}
	return damaged_unit();
}

const char *split_unit_name(Dwarf_Die *unit)
{
	return entry_text(unit, DW_AT_dwo_name) ?: entry_text(unit, DW_AT_GNU_dwo_name);
}

struct error *split_unit_init(struct split_unit *unit, const struct split_context *context,
			      Dwarf_Die *skeleton)
{
	*unit = (struct split_unit){ 0 };
	if (context->package.sections[SPLIT_INDEX].size &&
	    TRY_OPTIONAL(open_from(unit, &context->package, context, skeleton)))
		return NULL;

	AUTO_ARENA struct arena storage = { 0 };
	AUTO_VECTOR string_vector places = { 0 };
	const char *path = split_unit_name(skeleton),
		   *folder = entry_text(skeleton, DW_AT_comp_dir);
	if (path[0] != '/' && folder)
		TRY_ALLOC(path = arena_printf(&storage, "%s/%s", folder, path));
	TRY(locator_list_split_dwarf(context->locator, context->binary, path, &storage, &places));
	const char *stale = NULL;
	vector_for_each(place, &places) {
		split_unit_deinit(unit);
		if (!TRY_OPTIONAL(split_file_load(&unit->file, *place)))
			continue;
		if (TRY_OPTIONAL(open_from(unit, &unit->file, context, skeleton)))
			return NULL;
		stale = *place;
	}
	split_unit_deinit(unit);
	return error_new("%s is %s\npass the folder with the .dwo or .dwp files as --debug-dir",
			 stale ?: path, stale ? "from another build" : "missing");
}

void split_unit_deinit(struct split_unit *unit)
{
	dwarf_handle_deinit(&unit->handle);
	image_deinit(&unit->image);
	arena_deinit(&unit->file.storage);
	*unit = (struct split_unit){ 0 };
}
