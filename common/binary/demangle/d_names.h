/* The names of D functions, which start with _D. */
#pragma once

#include "common/base/buffer.h"

/* Appends the name, or gives false. */
bool d_demangle(const char *name, bool with_parameters, struct buffer *out);
