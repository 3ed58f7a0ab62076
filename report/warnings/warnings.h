/*
 * Everything that makes a profile less trustworthy, as data, so that each view heads itself with
 * the same list. A zeroed list is empty.
 */
#pragma once

#include "common/cli/json.h"
#include "report/aggregate/sums.h"

/* What is rarer than this, and shows plainly in the rows anyway, gets no warning. */
#define NOTABLE_PERCENT 1.0

struct doubt {
	/* For programs: "substitution", "lost", "incomplete", "cut-stacks", "unresolved", ... */
	const char *kind;
	/* Worded like an error: any further lines hold advice. Not yet escaped. */
	const char *text;
};

struct doubts {
	VECTOR(struct doubt) all;
	struct intern_table texts;
};

void doubts_deinit(struct doubts *doubts);
#define AUTO_DOUBTS AUTO(doubts_deinit)

/*
 * Call it after the view has resolved its frames, so that missing debug files are known. With
 * NULL for `sums`, it adds the samples up itself.
 */
MUST_CHECK struct error *doubts_collect(struct doubts *doubts, struct input *input,
					const struct sums *sums);
/* Just those that the trace states itself: notices, losses and damage. */
MUST_CHECK struct error *doubts_collect_recorded(struct doubts *doubts, const struct trace *trace);

/* Does nothing if the same text is there already. */
MUST_CHECK PRINTF_LIKE(3) struct error *doubts_add(struct doubts *doubts, const char *kind,
						   const char *format, ...);

bool doubts_have(const struct doubts *doubts, const char *kind);

/* As warnings on standard error, for commands whose output is not for people. */
void doubts_print(const struct doubts *doubts);
/* doubts_collect() and then doubts_print(). */
MUST_CHECK struct error *doubts_warn(struct input *input, const struct sums *sums);
/* As "warnings": [{"kind", "text"}]. */
void doubts_put_json(const struct doubts *doubts, struct json_writer *json);
