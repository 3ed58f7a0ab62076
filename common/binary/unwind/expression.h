/* Evaluates the DWARF expressions that call frame information uses. libdw only decodes them. */
#pragma once

#include <elfutils/libdw.h>

#include "common/binary/unwind/machine.h"

/*
 * Gives the value on top of the stack, or false if the expression is malformed, runs too long,
 * or needs something that `state` lacks. `frame_addr` is for DW_OP_call_frame_cfa.
 */
bool expression_evaluate(const Dwarf_Op *operations, size_t count, struct frame_state *state,
			 uint64_t frame_addr, uint64_t *ret);
