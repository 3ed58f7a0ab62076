/* Turns a store's answer back into traces, whose samples are sums. */
#pragma once

#include "report/store/answer.h"

/*
 * Appends the trace of one of the wanted setups. Its samples are as enum summed_column
 * says. Stacks and frames that the store has lost are added to the answer's `missing_rows`.
 */
MUST_CHECK struct error *answer_write_trace(struct answer *answer, uint64_t setup,
					    struct buffer *out);
