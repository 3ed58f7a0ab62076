#include "common/binary/dwarf/types.h"

#include <dwarf.h>

#include "common/binary/dwarf/entries.h"

/* Sizes and offsets beyond this are damage, and would overflow in sums. */
#define LARGEST_TYPE BIT(46)

void type_table_deinit(struct type_table *table)
{
	map_deinit(&table->types);
	map_deinit(&table->scopes);
	map_deinit(&table->searched_units);
	arena_deinit(&table->storage);
}

static bool follow(Dwarf_Die *entry, unsigned int name, Dwarf_Die *ret)
{
	Dwarf_Attribute attribute;
	return dwarf_formref_die(dwarf_attr_integrate(entry, name, &attribute), ret);
}

static bool is_record_tag(int tag)
{
	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

/* Gives the entry behind typedefs and qualifiers, and the name of the last typedef. */
static bool peel(Dwarf_Die *holder, Dwarf_Die *ret, const char **ret_alias)
{
	*ret = *holder;
	for (int depth = 0; depth < TYPES_MAX_NESTING && follow(ret, DW_AT_type, ret); depth++) {
		/* With -fdebug-types-section, it may only stand for one in a unit of its own. */
		Dwarf_Die definition;
		if (follow(ret, DW_AT_signature, &definition))
			*ret = definition;
		int tag = dwarf_tag(ret);
		if (tag == DW_TAG_typedef)
			*ret_alias = dwarf_diename(ret);
		else if (tag != DW_TAG_const_type && tag != DW_TAG_volatile_type &&
			 tag != DW_TAG_restrict_type && tag != DW_TAG_atomic_type)
			return true;
	}
	return false;
}

static struct data_type *load_type(struct type_table *table, Dwarf_Die *holder, int depth);

/* Of all dimensions together, or 0 if that is not a constant. */
static uint64_t count_elements(Dwarf_Die *array)
{
	uint64_t total = 1;
	Dwarf_Die range;
	int status = dwarf_child(array, &range);
	if (status != 0)
		return 0;
	for (; status == 0; status = dwarf_siblingof(&range, &range)) {
		Dwarf_Attribute attribute;
		Dwarf_Word last;
		uint64_t count = entry_number(&range, DW_AT_count);
		if (dwarf_formudata(dwarf_attr(&range, DW_AT_upper_bound, &attribute), &last) == 0)
			count = last + 1 - entry_number(&range, DW_AT_lower_bound);
		if (__builtin_mul_overflow(total, count, &total))
			return 0;
	}
	return total;
}

/* Not dwarf_aggregate_size(), which cannot follow an element into a type unit. */
static bool describe_array(struct type_table *table, struct data_type *type, int depth)
{
	type->kind = TYPE_ARRAY;
	type->element = load_type(table, &type->entry, depth + 1);
	if (!type->element || !type->element->size)
		return false;
	uint64_t count = count_elements(&type->entry);
	type->size = count < LARGEST_TYPE / type->element->size ? count * type->element->size : 0;
	return true;
}

static bool describe(struct type_table *table, struct data_type *type, int depth)
{
	int tag = dwarf_tag(&type->entry);
	/* With a data location, what lies at the address is a descriptor, as in Fortran. */
	if (tag == DW_TAG_array_type)
		return !dwarf_hasattr(&type->entry, DW_AT_data_location) &&
		       describe_array(table, type, depth);
	Dwarf_Word size;
	type->size =
		dwarf_aggregate_size(&type->entry, &size) == 0 && size < LARGEST_TYPE ? size : 0;
	if (is_record_tag(tag)) {
		type->kind = TYPE_RECORD;
		return true;
	}
	if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
	    tag == DW_TAG_rvalue_reference_type)
		type->kind = TYPE_POINTER;
	else if (tag != DW_TAG_base_type && tag != DW_TAG_enumeration_type &&
		 tag != DW_TAG_ptr_to_member_type)
		return false;
	return type->size;
}

static struct data_type *load_type(struct type_table *table, Dwarf_Die *holder, int depth)
{
	struct data_type found = { 0 };
	const char *alias = NULL;
	if (depth > TYPES_MAX_NESTING || !peel(holder, &found.entry, &alias))
		return NULL;
	uint64_t known = map_get(&table->types, (uintptr_t)found.entry.addr);
	if (known)
		return (struct data_type *)(uintptr_t)known;
	if (!describe(table, &found, depth))
		return NULL;
	found.name = dwarf_diename(&found.entry) ?: alias;
	struct data_type *type = arena_alloc(&table->storage, sizeof(*type));
	if (!type || !map_put(&table->types, (uintptr_t)found.entry.addr, (uintptr_t)type)) {
		table->failed = true;
		return NULL;
	}
	*type = found;
	return type;
}

struct data_type *type_of_entry(struct type_table *table, Dwarf_Die *entry)
{
	return load_type(table, entry, 0);
}

Dwarf_Op *location_sole_operation(Dwarf_Attribute *location)
{
	Dwarf_Op *operations;
	size_t count;
	return dwarf_getlocation(location, &operations, &count) == 0 && count == 1 ? operations
										   : NULL;
}

/* False for a virtual base class, whose place differs from one object to the next. */
static bool read_member_offset(Dwarf_Die *entry, uint64_t *ret)
{
	Dwarf_Attribute attribute;
	*ret = 0;
	if (!dwarf_attr(entry, DW_AT_data_member_location, &attribute))
		return true;
	const Dwarf_Op *operation = location_sole_operation(&attribute);
	if (!operation || operation->atom != DW_OP_plus_uconst)
		return false;
	*ret = operation->number;
	return *ret < LARGEST_TYPE;
}

static void narrow_to_bits(Dwarf_Die *entry, struct type_member *member)
{
	uint64_t bits = entry_number(entry, DW_AT_bit_size) % LARGEST_TYPE;
	if (!bits)
		return;
	uint64_t first = entry_number(entry, DW_AT_data_bit_offset);
	/* Before DWARF 5, the bits are counted from the top of their storage unit. */
	if (dwarf_hasattr(entry, DW_AT_bit_offset))
		first = (member->offset + member->size) * 8 - bits -
			entry_number(entry, DW_AT_bit_offset);
	first %= LARGEST_TYPE;
	member->offset = first / 8;
	member->size = (first + bits + 7) / 8 - member->offset;
}

static bool read_member(struct type_table *table, Dwarf_Die *entry, struct type_member *ret)
{
	int tag = dwarf_tag(entry);
	bool is_static = dwarf_hasattr(entry, DW_AT_declaration);
	if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || is_static ||
	    !read_member_offset(entry, &ret->offset) || !(ret->type = type_of_entry(table, entry)))
		return false;
	ret->name = dwarf_diename(entry);
	ret->size = ret->type->size;
	narrow_to_bits(entry, ret);
	return true;
}

static void load_members(struct type_table *table, struct data_type *record)
{
	AUTO_VECTOR VECTOR(struct type_member) members = { 0 };
	Dwarf_Die entry;
	for (int status = dwarf_child(&record->entry, &entry); status == 0;
	     status = dwarf_siblingof(&entry, &entry)) {
		struct type_member member;
		if (read_member(table, &entry, &member))
			table->failed |= !vector_push(&members, member);
	}
	if (!members.count)
		return;
	record->members = (struct type_member *)arena_copy(
		&table->storage, span_of(members.items, members.count * sizeof(*members.items)));
	record->member_count = record->members ? members.count : 0;
	table->failed |= !record->members;
}

size_t type_members(struct type_table *table, struct data_type *record,
		    const struct type_member **ret)
{
	if (record->kind == TYPE_RECORD && !record->has_members_loaded)
		load_members(table, record);
	record->has_members_loaded = true;
	*ret = record->members;
	return record->member_count;
}

static struct error *note_scope(void *context, struct entry_visit *visit)
{
	struct type_table *table = context;
	visit->descends = visit->tag == DW_TAG_namespace || is_record_tag(visit->tag);
	if (visit->parent->parent && (visit->descends || visit->tag == DW_TAG_enumeration_type))
		TRY_ALLOC(map_put(&table->scopes, (uintptr_t)visit->entry.addr,
				  (uintptr_t)visit->parent->entry.addr));
	return NULL;
}

/* An entry does not refer to the one around it, so its unit is searched once for all of them. */
static bool find_scope(struct type_table *table, Dwarf_Die *entry, Dwarf_Die *ret)
{
	Dwarf_Die unit;
	if (!map_get(&table->searched_units, (uintptr_t)entry->cu) &&
	    dwarf_diecu(entry, &unit, NULL, NULL)) {
		AUTO_DESTROY(error) struct error *err = entries_walk(&unit, note_scope, table);
		table->failed |= error_is_shortage(err) ||
				 !map_put(&table->searched_units, (uintptr_t)entry->cu, true);
	}
	uint64_t scope = map_get(&table->scopes, (uintptr_t)entry->addr);
	return scope &&
	       dwarf_die_addr_die(dwarf_cu_getdwarf(entry->cu), (void *)(uintptr_t)scope, ret);
}

static void put_scopes(struct type_table *table, Dwarf_Die *entry, int depth, struct buffer *out)
{
	/* gcc defines a class outside its namespace, and refers to a declaration inside. */
	Dwarf_Die declaration, scope;
	if (follow(entry, DW_AT_specification, &declaration))
		entry = &declaration;
	if (depth > TYPES_MAX_NESTING || !find_scope(table, entry, &scope))
		return;
	put_scopes(table, &scope, depth + 1, out);
	if (dwarf_diename(&scope))
		buffer_printf(out, "%s::", dwarf_diename(&scope));
}

static const char *keyword_of(int tag)
{
	return tag == DW_TAG_structure_type	? "struct "
	       : tag == DW_TAG_class_type	? "class "
	       : tag == DW_TAG_union_type	? "union "
	       : tag == DW_TAG_enumeration_type ? "enum "
						: "";
}

static void put_name(struct type_table *table, struct data_type *type, int depth,
		     struct buffer *out)
{
	if (!type || depth > TYPES_MAX_NESTING) {
		buffer_put_text(out, "void");
	} else if (type->kind == TYPE_ARRAY) {
		put_name(table, type->element, depth + 1, out);
		buffer_put_text(out, "[]");
	} else if (type->kind == TYPE_POINTER && !dwarf_diename(&type->entry)) {
		struct data_type *target = type_of_entry(table, &type->entry);
		put_name(table, target, depth + 1, out);
		buffer_put_text(out, target && target->kind == TYPE_POINTER ? "*" : " *");
	} else {
		if (!type->name || dwarf_diename(&type->entry))
			buffer_put_text(out, keyword_of(dwarf_tag(&type->entry)));
		if (type->name && *keyword_of(dwarf_tag(&type->entry)))
			put_scopes(table, &type->entry, 0, out);
		buffer_put_text(out, type->name ?: "{...}");
	}
}

const char *type_full_name(struct type_table *table, struct data_type *type)
{
	if (type->full_name)
		return type->full_name;
	AUTO_BUFFER struct buffer text = { 0 };
	put_name(table, type, 0, &text);
	type->full_name = arena_copy(&table->storage, buffer_span(&text));
	table->failed |= text.failed || !type->full_name;
	return type->full_name ?: "";
}

bool types_are_same(const struct data_type *a, const struct data_type *b)
{
	return a == b || (a->entry.cu != b->entry.cu && a->kind == b->kind && a->size == b->size &&
			  a->name && b->name && strcmp(a->name, b->name) == 0);
}
