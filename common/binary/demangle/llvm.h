/*
 * LLVM's demangler, for the C++20 names that an older libiberty cannot read: those with concepts,
 * `requires` clauses and the kinds of template parameters, as clang 18 and later write them.
 */
#pragma once

#include "common/base/buffer.h"

/* Appends the name, or gives false. Always false in a build without that library. */
bool llvm_demangle(const char *name, bool with_parameters, struct buffer *out);
