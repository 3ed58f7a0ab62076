/*
 * Reads a store as if it were traces. The server adds the samples up, so what comes back is one sum
 * for each distinct stack of each group, and each of those stacks and frames once.
 */
#pragma once

#include "format/trace/trace.h"
#include "report/store/answer.h"
#include "report/store/query.h"
#include "report/store/store.h"

/* Adds summed recordings to the trace: none if nothing matches. */
MUST_CHECK struct error *store_load(const char *url, const struct store_query *query,
				    struct trace *trace, struct extent *ret);

/* Fetches the parts of an answer that come before `end`. */
MUST_CHECK struct error *store_fetch(struct store *store, const struct store_query *query,
				     enum answer_part end, struct answer *answer);
