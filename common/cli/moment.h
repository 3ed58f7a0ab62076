/* Moments on the wall clock, as people write them after --since, and as pmrec shows them. */
#pragma once

#include "common/base/text.h"

/*
 * Reads "2026-03-01", "2026-03-01 14:30:05", "14:30", "today" or "yesterday", in local time unless
 * Z, UTC or an offset follows; "now", and "2h" or "2h ago"; or seconds since 1970. Gives
 * nanoseconds since 1970, and never 0.
 */
MUST_CHECK struct error *moment_parse(const char *text, uint64_t now_ns, uint64_t *ret);

/* "2026-03-01 14:30:05 UTC" */
struct short_text text_of_moment(uint64_t wall_ns);
