/*
 * Which unit describes which addresses. .debug_aranges tells without a look into the units, but
 * clang writes none, so a unit that it leaves out is asked itself.
 */
#pragma once

#include "common/binary/dwarf/unit.h"

struct unit_range {
	uint64_t start_vaddr, end_vaddr;
	/* Its offset in .debug_info. */
	uint64_t unit;
};

typedef VECTOR(struct unit_range) unit_range_vector;

/* Appends the ranges that lie in the code of `binary`. A failure leaves those before it. */
MUST_CHECK struct error *unit_index_collect(const struct dwarf_source *source,
					    const struct binary *binary, struct unit_reader *reader,
					    unit_range_vector *ret);
