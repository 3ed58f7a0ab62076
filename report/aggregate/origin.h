/*
 * Where the program's own code hands over to the system. Every blocked thread stands in the
 * scheduler, so the sampled function says nothing about a wait: its origin does.
 */
#pragma once

#include "report/symbolize/symbolizer.h"

/* Frame ids. They are equal if the sample fell in the program's own code. */
struct origin {
	/* The innermost frame outside the kernel and the C and C++ runtimes. */
	uint32_t own;
	/* The frame that it calls. */
	uint32_t via;
};

/* The stack's frames must have been resolved. */
struct origin origin_of(const struct symbolizer *symbolizer, uint32_t stack);
