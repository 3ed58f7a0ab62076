/*
 * Works out the rule for x86-64 code that has no call frame information, as all of musl has none.
 * It follows the instructions from the frame's address to a `ret`, keeping count of what they do
 * to the stack pointer. That needs no symbols, and handles frames of any size and tail calls.
 */
#pragma once

#include "common/binary/instructions/x86_decoder.h"
#include "common/binary/unwind/machine.h"

/* `code` is the bytes around the frame's address, which is `position` bytes into them. */
bool x86_follow_to_return(const struct x86_decoder *decoder, struct span code, size_t position,
			  bool after_call, struct rule *ret);
