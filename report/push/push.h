/*
 * Puts one trace into a store. The dictionaries go first, then the sums, which are counted on the
 * server, and last the single row of `traces` without which no reader looks at them. So a push can
 * fail at any point and be made again. A trace is known by its host and its first sample, which
 * neither copying nor packing changes.
 */
#pragma once

#include "report/input/input.h"
#include "report/store/store.h"

enum push_outcome {
	PUSH_STORED,
	/* The store has it already: as it is, with other labels, or with other samples. */
	PUSH_KNOWN,
	PUSH_KNOWN_WITH_OTHER_LABELS,
	PUSH_KNOWN_IN_OTHER_STATE,
};

struct push_result {
	enum push_outcome outcome;
	uint64_t samples;
	/* How many the store had. */
	uint64_t known_samples;
};

/* The input has one recording. `labels` is a list that is added to its own. */
MUST_CHECK struct error *push_trace(struct store *store, struct input *input, struct span labels,
				    struct push_result *ret);
