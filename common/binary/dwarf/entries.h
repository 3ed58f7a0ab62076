/* A walk over the entries below one entry, in the order of the file, which reads each one once. */
#pragma once

#include "common/binary/dwarf/handle.h"
#include "common/binary/dwarf/query.h"

#define ENTRIES_MAX_NESTING 512

struct entry_visit {
	Dwarf_Die entry;
	int tag;
	/* The visit of the entry around it. That of the walk's root has none. */
	struct entry_visit *parent;
	/* The visitor's own. It starts as the parent's, and at the root as 0. */
	uint32_t state;
	/* The visitor sets it to see the entry's children. */
	bool descends;
};

typedef struct error *entry_visitor(void *context, struct entry_visit *visit);

MUST_CHECK struct error *entries_walk(Dwarf_Die *root, entry_visitor *visitor, void *context);

/* A whole unit, and the addresses in it that were asked about. */
struct unit_visit {
	const struct queries *queries;
	/* Counts the threads from 0. */
	unsigned int worker;
	Dwarf_Die *root;
	/* As in a struct entry_ranges. */
	uint64_t base_vaddr;
};

typedef struct error *unit_visitor(void *context, const struct unit_visit *visit);

/* Whether functions may be defined inside an entry with this tag. */
bool tag_may_hold_code(int tag);

/* Steps through the addresses of an entry's code. Set the first two members, and zero the rest. */
struct entry_ranges {
	Dwarf_Die *entry;
	/* For a split unit, which does not hold the address that its range lists count from. */
	uint64_t base_vaddr;
	uint64_t start_vaddr, end_vaddr;
	ptrdiff_t next;
	Dwarf_Addr base;
};

bool entry_ranges_next(struct entry_ranges *ranges);
