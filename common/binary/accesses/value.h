/*
 * What is known of a register without running the code: it is a root, plus an offset, plus some
 * multiple of a stride. The stride is how an index or a loop's pointer keeps its member: whatever
 * `i` is, `nodes + 24 * i + 8` is the second word of a node. A number with the stride 1 is
 * anything.
 */
#pragma once

#include "common/binary/dwarf/variables.h"

enum value_root {
	ROOT_NUMBER,
	/* The offset is an address in the binary. */
	ROOT_BINARY,
	/* The canonical frame address. */
	ROOT_FRAME,
	/* The start of some object of `type`. */
	ROOT_OBJECT,
};

struct value {
	struct data_type *type;
	int64_t offset;
	uint32_t stride;
	/*
	 * Unless it is 0, this stands for the number that the stride is multiplied by, so that
	 * `8 * i - i` is seen to be a multiple of 7. It holds within one block.
	 */
	uint32_t label;
	bool is_negated;
	uint8_t root;
};

#define UNKNOWN_VALUE ((struct value){ .stride = 1 })

static inline struct value value_of_number(int64_t number)
{
	return (struct value){ .offset = number };
}

static inline struct value value_of_place(struct type_place place)
{
	return place.type ? (struct value){ place.type, place.offset, place.stride,
					    .root = ROOT_OBJECT }
			  : UNKNOWN_VALUE;
}

static inline bool value_is_constant(struct value value)
{
	return value.root == ROOT_NUMBER && !value.stride;
}

static inline bool values_are_equal(struct value a, struct value b)
{
	return a.root == b.root && a.type == b.type && a.offset == b.offset && a.stride == b.stride;
}

struct value value_add(struct value a, struct value b);
struct value value_scale(struct value value, int64_t factor);

/* What holds of two values that have the same root: the first, with a stride that covers both. */
struct value value_widen(struct value first, struct value second);

/* Whether the object that `outer` is in has that of `inner` inside it, if both are one address. */
bool place_encloses(struct type_table *types, struct type_place outer, struct type_place inner);
