#include "common/binary/dwarf/scopes.h"

#include <dwarf.h>

#include "common/base/text.h"

struct scope_walk {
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
	for (struct entry_ranges ranges = { entry, .base_vaddr = walk->base_vaddr };
	     entry_ranges_next(&ranges);) {
		if (!starts_in_code(queries->binary, ranges.start_vaddr))
			continue;
		for (struct query *query = queries_from(queries, ranges.start_vaddr);
		     query_is_before(queries, query, ranges.end_vaddr); query++) {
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

/* A visit's state is the number of the scope that it is in. */
static struct error *visit_entry(void *context, struct entry_visit *visit)
{
	bool inlined = visit->tag == DW_TAG_inlined_subroutine && visit->state;
	if (inlined || visit->tag == DW_TAG_subprogram)
		TRY(enter_scope(context, &visit->entry, inlined ? visit->state : 0, &visit->state));
	visit->descends = inlined ? visit->state : tag_may_hold_code(visit->tag);
	return NULL;
}

struct error *scopes_find(Dwarf_Die *unit, uint64_t base_vaddr, const struct queries *queries,
			  scope_vector *ret)
{
	return entries_walk(unit, visit_entry, &(struct scope_walk){ base_vaddr, queries, ret });
}
