/*
 * Files the rows of the tables that are loaded in the trace's arrays, and notes in the epoch where
 * each id went. From the second epoch on, a row of a merged table that is there already is reused.
 */
#pragma once

#include "format/trace/loader_state.h"

/* Puts item 0 into each array that ids index. */
MUST_CHECK struct error *definitions_add_unknown(struct trace *trace);
/* Frees the arrays. */
void definitions_free(struct trace *trace);

/* Loads a chunk of the last recording, or one of any recording if its rows do not name theirs. */
MUST_CHECK struct error *definitions_load(struct trace *trace, struct epoch *epoch,
					  const struct chunk *chunk);

/*
 * For a chunk of a merged table that has been loaded before: finds its rows, to fill the epoch's
 * map again. It changes nothing else, so threads may do it for different epochs at once.
 */
MUST_CHECK struct error *definitions_find(const struct trace *trace, struct epoch *epoch,
					  const struct chunk *chunk, struct table_decoder *decoder);
