/* Which member of a type lies at an offset, and which types lie inside which. */
#pragma once

#include "common/binary/dwarf/types.h"

/* `offset` bytes from the start of an object, plus some multiple of `stride` unless that is 0. */
struct type_place {
	struct data_type *type;
	int64_t offset;
	uint32_t stride;
};

/* What an access touches. */
struct located {
	/* The outermost type that is no array. NULL if the access is not known to lie in it. */
	struct data_type *outer;
	/* The scalar or pointer that is accessed as a whole, or NULL. */
	struct data_type *leaf;
};

/*
 * If `field` is given, appends the member's name: "next", "head.next", "items[].key", or "x|y" for
 * an access that may touch either or both. It stays empty if there is none, or it is not known.
 */
struct located layout_locate(struct type_table *table, struct type_place place, uint64_t size,
			     struct buffer *field);

/* What the pointer at a place points to. NULL if that is no pointer, or one to void. */
struct data_type *layout_pointee(struct type_table *table, struct type_place place);

/* Whether an object of the type `inner` begins at a place. */
bool layout_holds(struct type_table *table, struct type_place place, const struct data_type *inner);
