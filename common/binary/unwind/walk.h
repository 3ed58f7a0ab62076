/* One walk up a stack: shared by the steps that follow rules and the steps that guess. */
#pragma once

#include "common/binary/unwind/rules.h"
#include "common/binary/unwind/unwinder.h"

struct walk {
	const struct unwind_input *input;
	struct frame_state state;
	/* The current frame. For a return address, `code` is that of the byte before. */
	struct unwind_code code;
	bool interrupted;
	/* A guess can find the caller without finding the size of the frame. */
	bool stack_pointer_is_lower_bound;
};

/* Finds the code at `*runtime_addr`, and strips a pointer authentication code off it. */
bool walk_locate(const struct walk *walk, bool interrupted, uint64_t *runtime_addr,
		 struct unwind_code *ret);

/* Each turns the state into the likely caller's, or leaves the registers alone and gives false. */
bool guess_by_frame_pointer(struct walk *walk);
bool guess_in_range(struct walk *walk, const struct code_range *range);
