#include "common/binary/dwarf/entries.h"

#include <dwarf.h>

struct walk {
	Dwarf *dwarf;
	entry_visitor *visitor;
	void *context;
};

/* Functions are defined inside types too: Rust's methods, and lambdas as gcc describes them. */
bool tag_may_hold_code(int tag)
{
	return tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block || tag == DW_TAG_namespace ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
	       tag == DW_TAG_union_type || tag == DW_TAG_module || tag == DW_TAG_try_block ||
	       tag == DW_TAG_catch_block;
}

/*
 * Gives the address of the null entry that ends the children, or NULL. Going on from there saves
 * libdw from reading them all again to find the parent's sibling, at every level of nesting.
 */
static struct error *visit_children(const struct walk *walk, struct entry_visit *parent, int depth,
				    uint8_t **ret)
{
	*ret = NULL;
	Dwarf_Die entry, next;
	if (depth > ENTRIES_MAX_NESTING)
		return error_new("a unit's entries nest more than %d deep", ENTRIES_MAX_NESTING);
	int status = dwarf_child(&parent->entry, &entry);
	if (status != 0)
		return status < 0 ? damaged_unit() : NULL;
	for (;; entry = next) {
		int tag = dwarf_tag(&entry);
		struct entry_visit visit = { entry, tag, parent, .state = parent->state };
		TRY(walk->visitor(walk->context, &visit));
		uint8_t *end = NULL;
		if (visit.descends)
			TRY(visit_children(walk, &visit, depth + 1, &end));

		if (end && dwarf_die_addr_die(walk->dwarf, end + 1, &next) && next.cu == entry.cu) {
			if (end[1] != 0)
				continue;
			*ret = end + 1;
			return NULL;
		}
		status = dwarf_siblingof(&entry, &next);
		if (status < 0)
			return damaged_unit();
		if (status > 0) {
			*ret = next.addr;
			return NULL;
		}
	}
}

struct error *entries_walk(Dwarf_Die *root, entry_visitor *visitor, void *context)
{
	struct walk walk = { dwarf_cu_getdwarf(root->cu), visitor, context };
	struct entry_visit visit = { *root, .tag = dwarf_tag(root) };
	uint8_t *end;
	return visit_children(&walk, &visit, 0, &end);
}

bool entry_ranges_next(struct entry_ranges *ranges)
{
	Dwarf_Addr start, end;
	ranges->next = dwarf_ranges(ranges->entry, ranges->next, &ranges->base, &start, &end);
	if (ranges->next <= 0)
		return false;
	bool lacks_base =
		ranges->base_vaddr && !ranges->base && dwarf_hasattr(ranges->entry, DW_AT_ranges);
	ranges->start_vaddr = start + (lacks_base ? ranges->base_vaddr : 0);
	ranges->end_vaddr = end + (lacks_base ? ranges->base_vaddr : 0);
	return true;
}
