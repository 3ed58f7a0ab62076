/*
 * An optional library is loaded only by the command that needs it, so that it slows the start of no
 * other, and pmrec runs where it is not installed. Its user keeps pointers to its functions:
 *
 *	struct zlib { LIBRARY_POINTER(crc32) } zlib;
 *	TRY(LIBRARY_LOAD("libz.so.1", "zlib1g", { "crc32", &zlib.crc32 },));
 */
#pragma once

#include "common/base/error.h"

struct library_function {
	const char *name;
	/* The address of the pointer that is to receive it. */
	void *pointer;
};

/*
 * `functions` ends with a zeroed one. The error names Debian's `package`. The library is never
 * unloaded, since some register exit handlers.
 */
MUST_CHECK struct error *library_load(const char *file, const char *package,
				      const struct library_function *functions);

/* Each of the functions is followed by a comma. */
#define LIBRARY_LOAD(file, package, ...) \
	library_load(file, package, (const struct library_function[]){ __VA_ARGS__{ 0 } })

// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is the member that is being declared
#define LIBRARY_POINTER(name) typeof(name) *name;
