/* What DWARF says about one instruction: its line, and the inlined calls that lead to it. */
#pragma once

#include "common/base/base.h"

struct source_frame {
	/* Mangled if the compiler gave a linkage name. NULL if unknown. */
	const char *function;
	/* The whole path as compiled (see locator_find_source), or NULL. */
	const char *file;
	/* 0 if unknown. */
	uint32_t line;
	/* The line at which the function is defined, or 0. */
	uint32_t first_line;
};

/*
 * The first frame is the innermost inlined function, with the line of the instruction. Each one
 * after it is the caller, with the line of the call. The last is the real function.
 */
struct source_chain {
	const struct source_frame *frames;
	/* 0 if DWARF says nothing about the offset. */
	size_t count;
};

enum source_detail {
	/* One frame with the file and line only, which is quicker. */
	SOURCE_LINES,
	SOURCE_INLINES,
};
