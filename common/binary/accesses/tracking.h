/*
 * Follows the registers along every path through a function, until what is known at the start of
 * each block no longer changes. That gives the object that each instruction accesses.
 */
#pragma once

#include "common/binary/accesses/registers.h"

typedef VECTOR(struct type_place) type_place_vector;

/* Replaces `ret` with a place for each step. Its type is NULL where none is known. */
MUST_CHECK struct error *tracking_find_places(const struct function_facts *facts,
					      type_place_vector *ret);
