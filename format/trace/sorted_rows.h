/* Symbols, lines and code are searched by module and offset, so they are kept in that order. */
#pragma once

#include "format/trace/loader_state.h"

/* Sorts in the rows that were appended since the last call. Of rows for one place, one stays. */
MUST_CHECK struct error *sorted_rows_update(struct trace *trace);
