/* The regions of code that one thread has entered and not yet left. A zeroed stack is empty. */
#pragma once

#include "format/ingest/dictionary.h"

struct region_stack {
	/* Outermost first. */
	VECTOR(char *) names;
	/* Those that did not fit: how often each is open, by a hash of its name. */
	struct map too_deep;
	/* The innermost's id in this epoch, or 0 if that has to be looked up. */
	uint32_t id;
};

void region_stack_deinit(struct region_stack *regions);

MUST_CHECK struct error *region_stack_begin(struct region_stack *regions, const char *name);
/* Regions that overlap end out of turn. An end without a beginning is ignored. */
MUST_CHECK struct error *region_stack_end(struct region_stack *regions, const char *name);

/* The id of the innermost region, or 0 if there is none. */
MUST_CHECK struct error *region_stack_id(struct region_stack *regions,
					 struct dictionary *dictionary, uint32_t *ret);
