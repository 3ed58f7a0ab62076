#include "common/binary/dwarf/scopes.h"

#include <dwarf.h>

#include "common/base/text.h"

struct scope_walk {
	Dwarf *dwarf;
	uint64_t base_vaddr;
	const struct queries *queries;
	scope_vector *scopes;
};

/* In C a linkage name is an internal alias, such as __GI_strlen: the plain name is better. */
static const char *function_name(Dwarf_Die *entry)
{
	Dwarf_Attribute attribute;
	const char *linkage_name = dwarf_formstring(
		dwarf_attr_integrate(entry, DW_AT_linkage_name, &attribute)
			?: dwarf_attr_integrate(entry, DW_AT_MIPS_linkage_name, &attribute));
	if (linkage_name &&
	    (text_starts_with(linkage_name, "_Z") || text_starts_with(linkage_name, "_R")))
		return linkage_name;
	return dwarf_diename(entry) ?: linkage_name;
}

/* Not dwarf_decl_line(), in which old versions of libdw assert that the number is small. */
static uint32_t first_line(Dwarf_Die *entry)
{
	Dwarf_Attribute attribute;
	Dwarf_Word line = 0;
	dwarf_formudata(dwarf_attr_integrate(entry, DW_AT_decl_line, &attribute), &line);
	return line <= UINT32_MAX ? line : 0;
}

/* Moves the queries that `entry` covers into scope `number`, and says if there were any. */
static bool claim_queries(const struct scope_walk *walk, Dwarf_Die *entry, uint32_t root,
			  uint32_t number)
{
	const struct queries *queries = walk->queries;
	bool claimed = false;
	Dwarf_Addr base = 0, start, end;
	for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0;) {
		uint64_t shift = walk->base_vaddr && !base && dwarf_hasattr(entry, DW_AT_ranges)
					 ? walk->base_vaddr
					 : 0;
		if (!starts_in_code(queries->binary, start + shift))
			continue;
		for (struct query *query = queries_from(queries, start + shift);
		     query_is_before(queries, query, end + shift); query++) {
			uint32_t query_root =
				query->scope ? walk->scopes->items[query->scope - 1].root : 0;
			if (query_root == root && query->scope != number) {
				query->scope = number;
				claimed = true;
			}
		}
	}
	return claimed;
}

/* Gives the new scope's number, or 0 if no query is in it. */
static struct error *enter_scope(struct scope_walk *walk, Dwarf_Die *entry, uint32_t parent,
				 uint32_t *ret)
{
	uint32_t number = walk->scopes->count + 1;
	uint32_t root = parent ? walk->scopes->items[parent - 1].root : 0;
	TRY_ALLOC(vector_push(walk->scopes,
			      (struct scope){ .parent = parent, .root = root ?: number }));
	*ret = claim_queries(walk, entry, root, number) ? number : 0;
	if (!*ret) {
		walk->scopes->count--;
		return NULL;
	}
	struct scope *scope = vector_last(walk->scopes);
	scope->function = function_name(entry);
	scope->first_line = first_line(entry);
	scope->call_file_number = entry_number(entry, DW_AT_call_file);
	scope->call_line = entry_number(entry, DW_AT_call_line);
	return NULL;
}

/* Functions are defined inside types too: Rust's methods, and lambdas as gcc describes them. */
static bool may_hold_code(int tag)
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
static struct error *visit_children(struct scope_walk *walk, Dwarf_Die *parent, uint32_t scope,
				    int depth, uint8_t **ret)
{
	*ret = NULL;
	Dwarf_Die entry, next;
	if (depth > SCOPES_MAX_NESTING)
		return error_new("a unit's entries nest more than %d deep", SCOPES_MAX_NESTING);
	int status = dwarf_child(parent, &entry);
	if (status != 0)
		return status < 0 ? damaged_unit() : NULL;
	for (;; entry = next) {
		int tag = dwarf_tag(&entry);
		uint32_t inner = scope;
		bool inlined = tag == DW_TAG_inlined_subroutine && scope;
		if (inlined || tag == DW_TAG_subprogram)
			TRY(enter_scope(walk, &entry, inlined ? scope : 0, &inner));
		uint8_t *end = NULL;
		if (inlined ? inner : may_hold_code(tag))
			TRY(visit_children(walk, &entry, inner, depth + 1, &end));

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

struct error *scopes_find(Dwarf_Die *unit, uint64_t base_vaddr, const struct queries *queries,
			  scope_vector *ret)
{
	struct scope_walk walk = { dwarf_cu_getdwarf(unit->cu), base_vaddr, queries, ret };
	uint8_t *end;
	return visit_children(&walk, unit, 0, 0, &end);
}
