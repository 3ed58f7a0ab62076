#include "common/binary/dwarf/source.h"

#include <dwarf.h>

#include "common/base/cursor.h"
#include "common/base/parallel.h"
#include "common/binary/elf/section.h"

static const char *const part_names[PART_COUNT] = {
	".debug_info",	   ".debug_line",	 ".debug_str",	    ".debug_abbrev",
	".debug_line_str", ".debug_str_offsets", ".debug_addr",	    ".debug_ranges",
	".debug_rnglists", ".debug_loc",	 ".debug_loclists",
};

/* Whether any abbreviation has a form that can point outside its unit. */
static bool links_units(struct span abbreviations, bool with_types)
{
	struct cursor cur = cursor_of(abbreviations);
	while (cursor_remaining(&cur)) {
		if (!cursor_varint(&cur))
			continue;
		cursor_varint(&cur); /* the tag */
		cursor_u8(&cur);     /* whether it has children */
		for (uint64_t name = 1, form = 1; name || form;) {
			name = cursor_varint(&cur);
			form = cursor_varint(&cur);
			if (form == DW_FORM_ref_addr || form == DW_FORM_indirect ||
			    (with_types && form == DW_FORM_ref_sig8))
				return true;
			while (form == DW_FORM_implicit_const && cursor_u8(&cur) & 0x80)
				;
		}
	}
	return cur.failed;
}

static struct error *check_for_links(const struct binary *file, bool with_types, bool *ret)
{
	AUTO_ARENA struct arena storage = { 0 };
	struct span abbreviations;
	TRY(section_load(file, binary_section(file, part_names[PART_ABBREV]), &storage,
			 &abbreviations));
	*ret = links_units(abbreviations, with_types);
	return NULL;
}

static struct error *load_image(const struct binary *file,
				const struct section *const unread[PART_COUNT], size_t count,
				struct image *ret)
{
	struct image_part parts[PART_COUNT];
	for (size_t i = 0; i < PART_COUNT; i++)
		parts[i] = (struct image_part){
			part_names[i],
			.section = unread[i] ? NULL : binary_section(file, part_names[i])
		};
	/* libdw refuses a file with nothing but strings, which is all that dwz may have moved. */
	if (!parts[PART_LINE].section)
		parts[PART_LINE].bytes = span_of("", 1);
	return image_init(ret, file, parts, count, parallel_workers());
}

static const struct section *plain_section(const struct binary *file, enum dwarf_part part)
{
	const struct section *section = binary_section(file, part_names[part]);
	return section && !section_is_compressed(section) ? section : NULL;
}

struct error *dwarf_source_init(struct dwarf_source *source, const struct binary *file,
				bool with_locations)
{
	*source = (struct dwarf_source){ .file = file };
	/* A compressed section is loaded whole anyway, and types gain nothing from single units. */
	source->units_are_linked = with_locations && !plain_section(file, PART_INFO);
	if (!source->units_are_linked)
		TRY(check_for_links(file, with_locations, &source->units_are_linked));
	source->unread[PART_INFO] =
		source->units_are_linked ? NULL : plain_section(file, PART_INFO);
	source->unread[PART_LINE] = with_locations ? binary_section(file, part_names[PART_LINE])
						   : plain_section(file, PART_LINE);
	return load_image(file, source->unread, with_locations ? PART_COUNT : PART_LOCATIONS,
			  &source->image);
}

void dwarf_source_deinit(struct dwarf_source *source)
{
	arena_deinit(&source->split.package.storage);
	image_deinit(&source->image);
	image_deinit(&source->shared_image);
	*source = (struct dwarf_source){ 0 };
}

struct error *dwarf_source_load_shared(struct dwarf_source *source, const struct locator *locator)
{
	if (binary_section(source->file, ".debug_sup"))
		return error_new("pmrec cannot read the supplementary file that .debug_sup names");
	AUTO_DESTROY(binary) struct binary *shared = NULL;
	TRY(locator_find_shared_dwarf(locator, source->file, &shared));
	const struct section *const none[PART_COUNT] = { 0 };
	return shared ? load_image(shared, none, PART_LOCATIONS, &source->shared_image) : NULL;
}

uint64_t dwarf_source_size(const struct dwarf_source *source, enum dwarf_part part)
{
	const struct section *section = source->unread[part];
	return section ? MIN(section->size, source->file->size) : source->image.contents[part].size;
}

/* The bytes must lie inside the part. */
static struct error *copy_bytes(const struct dwarf_source *source, enum dwarf_part part,
				uint64_t offset, size_t size, void *ret)
{
	const struct section *section = source->unread[part];
	if (section)
		return binary_read(source->file, section->file_offset + offset, size, ret);
	memcpy(ret, source->image.contents[part].data + offset, size);
	return NULL;
}

struct error *dwarf_source_measure_unit(const struct dwarf_source *source, enum dwarf_part part,
					uint64_t offset, uint64_t *ret)
{
	uint64_t part_size = dwarf_source_size(source, part);
	uint64_t left = part_size - MIN(offset, part_size);
	uint8_t start[sizeof(uint32_t) + sizeof(uint64_t)];
	struct cursor cur = cursor_of(span_of(start, MIN(sizeof(start), left)));
	if (left)
		TRY(copy_bytes(source, part, offset, cur.bytes.size, start));
	uint64_t length = cursor_u32(&cur);
	if (length == UINT32_MAX)
		length = cursor_u64(&cur);
	if (cur.failed || length > left - cur.position)
		return error_new("its section %s is damaged", part_names[part]);
	*ret = cur.position + length;
	return NULL;
}

struct error *dwarf_source_read_unit(const struct dwarf_source *source, enum dwarf_part part,
				     uint64_t offset, uint64_t limit, struct buffer *storage,
				     struct span *ret)
{
	uint64_t size = 0;
	TRY(dwarf_source_measure_unit(source, part, offset, &size));
	size = MIN(size, limit);
	if (!source->unread[part]) {
		*ret = span_of(source->image.contents[part].data + offset, size);
		return NULL;
	}
	buffer_clear(storage);
	uint8_t *bytes = buffer_extend(storage, size + IMAGE_PADDING);
	TRY_ALLOC(bytes);
	memset(bytes + size, 0, IMAGE_PADDING);
	*ret = span_of(bytes, size);
	return copy_bytes(source, part, offset, size, bytes);
}

struct error *dwarf_source_frame_unit(const struct dwarf_source *source, struct span unit,
				      struct image *ret)
{
	struct image_part parts[PART_COUNT];
	for (size_t i = 0; i < PART_COUNT; i++)
		parts[i] = (struct image_part){ part_names[i], .bytes = source->image.contents[i] };
	parts[PART_INFO].bytes = unit;
	return image_init(ret, source->file, parts, PART_COUNT, 1);
}
