/*
 * Viewers give a function one file, and read each of its line numbers as a line of that file. The
 * compiler's tables are looser: they put a few instructions of a function in other files.
 */
#pragma once

#include "report/export/formats.h"

/* Where a function is defined. NULL and 0 if that is not known. */
struct definition {
	const char *file;
	uint32_t first_line;
};

/* By function id. */
typedef VECTOR(struct definition) definition_vector;

/* Resolves the export's frames, and takes for each function the file that most of them have. */
MUST_CHECK struct error *export_resolve_definitions(struct export *export, definition_vector *ret);

/*
 * Appends a frame's calls, innermost first. If inlined calls are not shown, that is only the real
 * function, at its own line from which they were called.
 */
MUST_CHECK bool export_expand_frame(const struct input *input, uint32_t frame, call_vector *ret);
