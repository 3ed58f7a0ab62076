/*
 * A plain spelling of a trace's rows, in which a changed byte changes one field instead of
 * spoiling a compressed column. Each row is its table's number, a bit for each field that follows,
 * and those fields. Table 0 starts a new epoch.
 */
#pragma once

#include "tests/fuzz/target.h"

/* Appends the trace that any bytes spell. */
void rows_to_trace(struct span rows, struct buffer *out);

/* Appends the spelling of a small recording that uses every table. */
void rows_put_example(struct buffer *out);
