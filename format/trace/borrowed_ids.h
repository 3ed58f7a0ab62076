/*
 * A day of traces repeats the same stacks in every file. They are loaded once, but a map of each
 * file's ids would still make memory grow with the files. So beyond a budget the loader drops the
 * maps, and they are made again from the epoch's chunks for as long as it has readers.
 */
#pragma once

#include "format/trace/loader_state.h"

/* Call it once an epoch's tables are loaded: keeps the maps of a set of tables, or drops them. */
void ids_keep_or_drop(struct trace *trace, struct epoch *epoch, uint64_t tables);

/* Makes every map of the epoch valid until they are returned. Any thread may call these. */
MUST_CHECK struct error *ids_borrow(const struct trace *trace, struct epoch *epoch,
				    struct table_decoder *decoder);
void ids_return(struct epoch *epoch);
