/*
 * The second half of parsing: finding the events that a spelling means. The core knows raw codes,
 * generic names, sysfs and breakpoints. A list's resolver adds the names that take more than libc.
 */
#pragma once

#include "common/base/text.h"
#include "record/grammar/event.h"
#include "record/grammar/syntax.h"

/* One spelling on its way into a list. */
struct lookup {
	struct event_list *list;
	/* The whole text, for errors. */
	const char *source;
	const struct spelling *spelling;
};

/* Appends the events of a spelling, with its terms applied but not its modifiers. */
MUST_CHECK struct error *lookup_spelling(const struct lookup *lookup);

/*
 * Appends one event of the spelling, on `pmu`, which may be NULL. Its attr has only the PMU's
 * type. The caller completes the encoding, then calls terms_apply().
 */
MUST_CHECK struct error *lookup_add_event(const struct lookup *lookup, struct pmu *pmu,
					  struct event **ret);
/* The same for one of the kernel's fixed types, which sysfs need not list. */
MUST_CHECK struct error *lookup_add_typed_event(const struct lookup *lookup, uint32_t type,
						const char *pmu_name, struct event **ret);

/* Marks an error as being about a name that this machine lacks. */
ERROR_RESULT struct error *lookup_not_found(struct error *err);

MUST_CHECK struct error *lookup_breakpoint(const struct lookup *lookup);

/* The name of the pseudo-PMU in what event_spell_encoded() writes, and its reader. */
#define ENCODED_PMU "attr"
MUST_CHECK struct error *lookup_encoded(const struct lookup *lookup);
