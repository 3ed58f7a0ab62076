/* A function as the views know it: one for each name that they show in a binary. */
#pragma once

#include "format/trace/trace.h"

enum function_flags {
	/* No symbol names it. */
	FUNCTION_UNNAMED = 1,
	/* Named after the file that was mapped there earlier. The name ends in " (guessed)". */
	FUNCTION_GUESSED = 2,
	/* An interpreter runs it, so it has lines of source and no machine code. */
	FUNCTION_MANAGED = 4,
};

/*
 * Binaries of one name, such as two builds or two hosts' kernels, share their named functions.
 * A function that is inlined in places has the same id there. Function 0 is "[unknown]".
 */
struct function {
	/*
	 * As shown. Where functions of one binary would share it, each gains its parameters, or
	 * else `@0xoffset`, and a managed one its file and line; so it can change with each batch.
	 */
	const char *name;
	/* Demangled, with nothing added. */
	const char *short_name;
	/* As in the symbol table, or the same as `name` if it is unnamed. */
	const char *mangled;
	/* Where it was first seen. The size is 0 for a bare address, or if only seen inlined. */
	uint32_t module;
	uint64_t offset;
	uint64_t size;
	uint32_t flags;
	/* Where a managed function begins; NULL and 0 if that is not known. It has no size. */
	const char *file;
	uint32_t first_line;
};

typedef VECTOR(struct function) function_vector;

/* A module's name as shown, or "[unknown]". */
static inline const char *module_name(const struct trace *trace, uint32_t module)
{
	const char *name = trace->modules.items[module].name;
	return module && *name ? name : "[unknown]";
}
