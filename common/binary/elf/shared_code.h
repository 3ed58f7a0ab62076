/*
 * Functions that share one address because a compiler or linker (--icf) found their code identical.
 * A sample there may be of any of them, so none may be shown alone. Like a stub's `@plt`, the mark
 * is part of the symbol's name, and so travels in a trace: `first@shared@second@COUNT`, where the
 * count is of any further ones. An alias, a second name of the same function, gets no mark.
 */
#pragma once

#include "common/binary/elf/symbol_list.h"

/* `list` is sorted by place, with the best name of each place first. That one gets the mark. */
MUST_CHECK struct error *symbol_list_mark_shared(candidate_vector *list, struct arena *names);

struct shared_name {
	struct span first, second;
	/* The count of further functions in decimal, or empty. */
	const char *more;
};

/* False for a name without the mark. */
bool shared_name_parse(const char *name, struct shared_name *ret);
