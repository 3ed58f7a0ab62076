/*
 * The types that DWARF describes, reduced to their layout: no typedefs, no qualifiers. Each is read
 * when it is first needed, and lasts as long as its table and its unit. A zeroed table is empty,
 * and running out of memory is sticky: look at `failed` in the end.
 */
#pragma once

#include "common/base/map.h"
#include "common/binary/dwarf/handle.h"

/* Real types nest far less deeply. Damaged ones can contain themselves. */
#define TYPES_MAX_NESTING 32

enum type_kind {
	TYPE_SCALAR,
	/* Also a reference. */
	TYPE_POINTER,
	/* Of any number of dimensions. */
	TYPE_ARRAY,
	/* A structure, class or union. */
	TYPE_RECORD,
};

struct type_member {
	/* NULL for a base class, and for a structure or union without a name. */
	const char *name;
	/* For a bit field, the bytes that it touches. */
	uint64_t offset, size;
	struct data_type *type;
};

struct data_type {
	enum type_kind kind;
	/* 0 for a record that is only declared, and an array whose length is not known. */
	uint64_t size;
	/* Without its scopes. For a record that has none, that of its typedef; or else NULL. */
	const char *name;
	/* Of an array. It has a size. */
	struct data_type *element;
	Dwarf_Die entry;

	/* Use type_members(). */
	struct type_member *members;
	size_t member_count;
	bool has_members_loaded;
	const char *full_name;
};

struct type_table {
	/* The types, by the addresses of their entries. */
	struct map types;
	/* The namespace or record around each, likewise, for the units that have been searched. */
	struct map scopes, searched_units;
	struct arena storage;
	bool failed;
};

void type_table_deinit(struct type_table *table);

/* The type of a variable, a member or what a pointer points to. NULL for void, or if unknown. */
struct data_type *type_of_entry(struct type_table *table, Dwarf_Die *entry);

/* Gives a record's members and base classes, and returns how many there are. */
size_t type_members(struct type_table *table, struct data_type *record,
		    const struct type_member **ret);

/* As in "struct node", "class ns::Tree", "long" or "struct node *". Never NULL. */
const char *type_full_name(struct type_table *table, struct data_type *type);

/* Each unit has its own entry for a type, and after LTO one function refers to several. */
bool types_are_same(const struct data_type *a, const struct data_type *b);

/* The operation of a location that has just one. Otherwise NULL, as for a NULL attribute. */
Dwarf_Op *location_sole_operation(Dwarf_Attribute *location);
