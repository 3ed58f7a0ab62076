/*
 * Split DWARF: the binary keeps a skeleton of each unit, with its lines, and the rest is in a .dwo
 * file or a .dwp package. libdw would open .dwo files only at their original paths, and reads no
 * packages before 0.191, so each split unit is given to it as a file of its own.
 */
#pragma once

#include "common/binary/dwarf/handle.h"
#include "common/binary/elf/locator.h"

enum split_section {
	SPLIT_INFO,
	SPLIT_ABBREV,
	SPLIT_STRING_OFFSETS,
	SPLIT_RANGE_LISTS,
	SPLIT_STRINGS,
	SPLIT_INDEX,
	SPLIT_LOCATIONS,
	SPLIT_LOCATION_LISTS,
	SPLIT_SECTION_COUNT,
};

/* The contents of a .dwo or .dwp file. A zeroed one is empty. */
struct split_file {
	struct span sections[SPLIT_SECTION_COUNT];
	struct arena storage;
};

/* What the split units of a binary share. Threads may read it together. */
struct split_context {
	const struct binary *binary;
	const struct locator *locator;
	/* The skeletons' .debug_addr and .debug_ranges. */
	struct span addresses, ranges;
	struct split_file package;
};

/* Loads the package that belongs to `file`, the binary or its debug file, if there is one. */
MUST_CHECK struct error *split_context_load_package(struct split_context *context,
						    const struct binary *file);

struct split_unit {
	Dwarf_Die root;
	struct dwarf_handle handle;
	struct image image;
	struct split_file file;
};

/* The name of a skeleton's .dwo file, or NULL if the unit is whole. */
const char *split_unit_name(Dwarf_Die *unit);

/* Finds the rest of a skeleton, checked by its id. The error names the missing file. */
MUST_CHECK struct error *split_unit_init(struct split_unit *unit,
					 const struct split_context *context, Dwarf_Die *skeleton);
void split_unit_deinit(struct split_unit *unit);
