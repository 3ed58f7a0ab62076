/* Turns the symbol names of C++ and Rust (both manglings) into what their authors wrote. */
#pragma once

#include "common/base/arena.h"

enum demangle_style {
	/* As perf shows them: `ns::sum<int>`. Overloads share a name. */
	DEMANGLE_SHORT,
	/* With parameter lists, and Rust's hashes: `ns::sum<int>(int, int)`. */
	DEMANGLE_FULL,
};

/*
 * Gives `name` itself if it is not mangled, else a string in `storage`, or NULL when memory runs
 * out. A suffix such as `@plt`, `.cold` or `.isra.0` is kept. Safe on any thread.
 */
const char *demangle(struct arena *storage, const char *name, enum demangle_style style);
