/*
 * Turns the symbol names of C++, Rust (both manglings), D and OCaml into what their authors wrote.
 */
#pragma once

#include "common/base/arena.h"

enum demangle_style {
	/* As perf shows them: `ns::sum<int>`. Overloads share a name. */
	DEMANGLE_SHORT,
	/*
	 * With parameter lists, `ns::sum<int>(int, int)`, or OCaml's stamps. Never Rust's hashes.
	 */
	DEMANGLE_FULL,
};

/*
 * Gives `name` itself if it is not mangled, else a string in `storage`, or NULL when memory runs
 * out. A suffix such as `@plt`, `.cold` or `.isra.0` is kept, and shared_code.h's mark of shared
 * code is put into words. Safe on any thread.
 */
const char *demangle(struct arena *storage, const char *name, enum demangle_style style);

/* Whether it is a Rust name, which many instances of a generic function share once demangled. */
bool name_is_rust(const char *name);

/* Whether `demangled` is the name of shared code, and `name` one of the two that it gives. */
bool shared_code_mentions(const char *demangled, const char *name);
