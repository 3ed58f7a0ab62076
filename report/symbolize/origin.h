/*
 * Where the program's own code hands over to the system. Every blocked thread stands in the
 * scheduler, so the sampled function says nothing about a wait: its origin does.
 */
#pragma once

#include "report/symbolize/symbolizer.h"

/* If the sample fell in the program's own code, `own` and `via` are equal. */
struct origin {
	/* The innermost frame outside the kernel and the language's libraries, and its stack. */
	uint32_t own;
	uint32_t stack;
	/* The frame that it calls. */
	uint32_t via;
};

/* The stack's frames must have been resolved. */
struct origin origin_of(const struct symbolizer *symbolizer, uint32_t stack);

/*
 * Of the calls that are inlined at an origin's frame, the innermost that is the program's own:
 * the line that takes a std::mutex, and not the line in <mutex>.
 */
const struct call *origin_call(const struct symbolizer *symbolizer, uint32_t frame);
