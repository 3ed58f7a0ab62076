/*
 * The tables that each thread has in the Firefox Profiler's format: stacks of frames, frames in
 * functions, functions in binaries, and their strings. A zeroed set with
 * `definitions` is empty.
 */
#pragma once

#include "common/cli/json.h"
#include "report/export/functions.h"

/* Indices into the profile's list of categories. */
enum firefox_category {
	FIREFOX_OTHER,
	FIREFOX_USER,
	FIREFOX_KERNEL,
	FIREFOX_JIT
};

/* Each row is an array of 64-bit columns, in which -1 stands for null. */
struct firefox_tables {
	const definition_vector *definitions;
	struct intern_table strings, resources, functions, frames, stacks;
	/* From a trace's stack, and whether it is cut, to its row plus one. */
	struct map converted;
	call_vector frames_of_stack, calls;
};

void firefox_tables_deinit(struct firefox_tables *tables);

/* The row of a stack whose frames have been resolved. The profile's libs must be the modules. */
MUST_CHECK struct error *firefox_tables_add_stack(struct firefox_tables *tables,
						  const struct input *input, uint32_t stack,
						  bool is_cut, uint32_t *ret);

/* Writes them as members of the thread's object. */
void firefox_tables_write(const struct firefox_tables *tables, struct json_writer *json);
