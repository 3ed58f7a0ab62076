/* Finds the function and the inlined calls around each address, in one walk over a unit. */
#pragma once

#include "common/binary/dwarf/entries.h"

/* A function, or a call that was inlined into the scope around it. */
struct scope {
	/* Lives as long as the unit's image. NULL if unknown. */
	const char *function;
	uint32_t first_line;
	uint32_t call_file_number;
	uint32_t call_line;
	/* These are one more than an index. A real function has no parent, and is its own root. */
	uint32_t parent;
	uint32_t root;
};

typedef VECTOR(struct scope) scope_vector;

/*
 * Sets each query's `scope`. `base_vaddr` is for a split unit, which does not hold the address
 * that its range lists count from.
 */
MUST_CHECK struct error *scopes_find(Dwarf_Die *unit, uint64_t base_vaddr,
				     const struct queries *queries, scope_vector *ret);
