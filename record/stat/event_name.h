/*
 * One event has many spellings: UOPS_ISSUED.ANY:c1 in Intel's files, and
 * cpu/UOPS_ISSUED.ANY,cmask=0x1/ in Linux's and in perf's output. This takes any of them apart, so
 * that it can be spelled in pmrec's grammar, or compared with another.
 */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"

/* A part that is absent is empty. */
struct event_name {
	/* Empty for "cpu" too. */
	const char *pmu;
	const char *name;
	/* Sorted and joined by commas, each with a value. */
	const char *terms;
	const char *modifiers;
};

MUST_CHECK struct error *event_name_parse(const char *text, struct arena *storage,
					  struct event_name *ret);

/* In pmrec's grammar. NULL when memory runs out. */
char *event_name_spell(struct event_name name, struct arena *storage);
/* The same in lower case: equal for all spellings of one event. */
char *event_name_key(struct event_name name, struct arena *storage);
