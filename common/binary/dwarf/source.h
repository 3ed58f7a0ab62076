/*
 * The sections of one file's DWARF. The two largest stay in the file where they can, and are read
 * a unit at a time. Threads may share a source once it is loaded.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/binary/dwarf/split.h"

enum dwarf_part {
	PART_INFO,
	PART_LINE,
	PART_STRINGS,
	PART_ABBREV,
	PART_LINE_STRINGS,
	PART_STRING_OFFSETS,
	PART_ADDRESSES,
	PART_RANGES,
	PART_RANGE_LISTS,
	/* These two are loaded only on request. */
	PART_LOCATIONS,
	PART_LOCATION_LISTS,
	PART_COUNT,
};

/* A zeroed source is empty. */
struct dwarf_source {
	/* Borrowed. */
	const struct binary *file;
	/* By part: either its section, which was left in the file, or else it is in the image. */
	const struct section *unread[PART_COUNT];
	struct image image;
	/* Entries refer to other units' (as after LTO or dwz), so libdw must see all at once. */
	bool units_are_linked;
	/* dwz's file, if there is one. */
	struct image shared_image;
	struct split_context split;
};

/* `with_locations` is for reading variables and types. Lines cannot be read then. */
MUST_CHECK struct error *dwarf_source_init(struct dwarf_source *source, const struct binary *file,
					   bool with_locations);
void dwarf_source_deinit(struct dwarf_source *source);

MUST_CHECK struct error *dwarf_source_load_shared(struct dwarf_source *source,
						  const struct locator *locator);

uint64_t dwarf_source_size(const struct dwarf_source *source, enum dwarf_part part);

/* The size of the unit at `offset` in PART_INFO or PART_LINE, with the length that begins it. */
MUST_CHECK struct error *dwarf_source_measure_unit(const struct dwarf_source *source,
						   enum dwarf_part part, uint64_t offset,
						   uint64_t *ret);

/*
 * At most `limit` bytes of that unit. They may be in `storage`, and then last until it is reused.
 */
MUST_CHECK struct error *dwarf_source_read_unit(const struct dwarf_source *source,
						enum dwarf_part part, uint64_t offset,
						uint64_t limit, struct buffer *storage,
						struct span *ret);

/* An image with one unit as its .debug_info. It borrows the unit and the other sections. */
MUST_CHECK struct error *dwarf_source_frame_unit(const struct dwarf_source *source,
						 struct span unit, struct image *ret);
