#include "common/binary/dwarf/unit_index.h"

#include "common/base/cursor.h"
#include "common/base/map.h"
#include "common/binary/elf/section.h"

struct indexer {
	const struct binary *binary;
	unit_range_vector *ranges;
	/* The units that have been given a range. */
	struct map listed;
};

static void indexer_deinit(struct indexer *indexer)
{
	map_deinit(&indexer->listed);
}

static struct error *add_range(struct indexer *indexer, struct unit_range range)
{
	if (starts_in_code(indexer->binary, range.start_vaddr))
		TRY_ALLOC(vector_push(indexer->ranges, range) &&
			  map_put(&indexer->listed, range.unit, true));
	return NULL;
}

/* Takes one unit's list, from behind its length. Only the usual kind: the unit knows the rest. */
static struct error *read_listed_ranges(struct indexer *indexer, struct span list)
{
	struct cursor cur = cursor_of(list);
	uint16_t version = cursor_u16(&cur);
	uint64_t unit = cursor_u32(&cur);
	uint8_t address_size = cursor_u8(&cur), segment_size = cursor_u8(&cur);
	cursor_u32(&cur); /* padding */
	if (version != 2 || segment_size || (address_size != 4 && address_size != 8))
		return NULL;
	while (cursor_remaining(&cur) >= 2U * address_size) {
		uint64_t start = address_size == 4 ? cursor_u32(&cur) : cursor_u64(&cur);
		uint64_t size = address_size == 4 ? cursor_u32(&cur) : cursor_u64(&cur);
		TRY(add_range(indexer, (struct unit_range){ start, start + size, unit }));
	}
	return NULL;
}

static struct error *read_lists(struct indexer *indexer, const struct binary *file)
{
	AUTO_ARENA struct arena storage = { 0 };
	struct span lists;
	if (!TRY_OPTIONAL(
		    section_load(file, binary_section(file, ".debug_aranges"), &storage, &lists)))
		return NULL;
	for (struct cursor cur = cursor_of(lists); cursor_remaining(&cur);)
		TRY(read_listed_ranges(indexer, cursor_bytes(&cur, cursor_u32(&cur))));
	return NULL;
}

static struct error *ask_unit(struct indexer *indexer, const struct dwarf_source *source,
			      struct unit_reader *reader, uint64_t unit)
{
	Dwarf_Die root;
	TRY(unit_reader_open(reader, source, unit, UNIT_ROOT_BYTES, &root));
	Dwarf_Addr base, start, end;
	for (ptrdiff_t next = 0; (next = dwarf_ranges(&root, next, &base, &start, &end)) > 0;)
		TRY(add_range(indexer, (struct unit_range){ start, end, unit }));
	return NULL;
}

struct error *unit_index_collect(const struct dwarf_source *source, const struct binary *binary,
				 struct unit_reader *reader, unit_range_vector *ret)
{
	AUTO(indexer_deinit) struct indexer indexer = { binary, .ranges = ret };
	TRY(read_lists(&indexer, source->file));
	for (uint64_t unit = 0, size = 0; unit < dwarf_source_size(source, PART_INFO);
	     unit += size) {
		TRY(dwarf_source_measure_unit(source, PART_INFO, unit, &size));
		if (!map_get(&indexer.listed, unit))
			TRY(unit_reader_note(reader, ask_unit(&indexer, source, reader, unit)));
	}
	return NULL;
}
