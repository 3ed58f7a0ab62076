/* The names of traces: what -o expands to, and what is added for one of a series. */
#pragma once

#include "common/base/error.h"

/* Expands %h, %p, %t, %r, %q{VARIABLE} and %%, into a string to free. */
MUST_CHECK struct error *output_name_expand(const char *pattern, char **ret);

/*
 * PATH.TIME, as a string to free: a name that no file has, and that sorts after the ones before.
 * `last_stamp` starts at 0 and carries over from call to call.
 */
MUST_CHECK struct error *output_name_stamp(const char *path, uint64_t *last_stamp, char **ret);
