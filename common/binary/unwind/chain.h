/*
 * The kernel follows a thread's frame pointers at each sample, through all of its stack and not
 * just the part that it copies. That chain is of no use in code that keeps no frame pointer, and
 * nothing in it says so. But where a walk runs out of snapshot in a frame that does keep one, and
 * the chain has led through the same snapshot to that same frame, the rest of it are the callers.
 */
#pragma once

#include "common/binary/unwind/walk.h"

/* Whether a frame with this rule has a record at its frame pointer: its caller's, and where. */
bool chain_has_link(const struct machine *machine, const struct rule *rule);

/*
 * Finds the entry of the input's chain that is the return address of the walk's present frame.
 * `first_record` is the frame pointer at the sample. False if the chain and the snapshot disagree.
 */
bool chain_find_caller(const struct walk *walk, uint64_t first_record, size_t *ret);

/* Whether it is a C library's code that calls main() or a thread's function. */
bool chain_reaches_start(const struct unwind_code *callee, const struct unwind_code *caller);
