/*
 * The names of OCaml functions: camlStdlib__List__map_480, or since OCaml 5.1 with a dot or a $
 * after the module. No library reads them.
 */
#pragma once

#include "common/base/buffer.h"

bool ocaml_is_mangled(const char *name);

/* The stamp is the final number, which tells namesakes apart and changes with each build. */
void ocaml_demangle(const char *name, bool with_stamp, struct buffer *out);
