/* What is in a store, as `pmrec info` lists it. */
#pragma once

#include "report/store/fetch.h"

struct listed_event {
	const char *name;
	enum event_unit unit;
	uint64_t samples;
	uint64_t period;
};

struct listed_value {
	const char *text;
	uint64_t traces;
};

struct listed_label {
	const char *key;
	uint64_t value_count;
	/* Those that most traces have, in that order. */
	VECTOR(struct listed_value) values;
};

/* Zeroed, it may be passed to store_contents_deinit(). */
struct store_contents {
	struct store store;
	/* With its extent, tallies and notices. */
	struct answer answer;
	VECTOR(struct listed_event) events;
	VECTOR(struct listed_label) labels;
};

MUST_CHECK struct error *store_contents_init(struct store_contents *contents, const char *url,
					     const struct store_query *query,
					     unsigned int most_values);
void store_contents_deinit(struct store_contents *contents);
