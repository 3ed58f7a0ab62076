/*
 * Everything that makes a profile less trustworthy, as data, so that each view heads itself with
 * the same list. A zeroed list is empty.
 */
#pragma once

#include "common/cli/json.h"
#include "report/aggregate/sums.h"

/* What is rarer than this, and shows plainly in the rows anyway, gets no warning. */
#define NOTABLE_PERCENT 1.0

struct warning {
	/* For programs: "substitution", "lost", "incomplete", "cut-stacks", "unresolved", ... */
	const char *kind;
	/* Worded like an error: any further lines hold advice. Not yet escaped. */
	const char *text;
};

struct warnings {
	VECTOR(struct warning) all;
	struct intern_table texts;
};

void warnings_deinit(struct warnings *warnings);
#define AUTO_WARNINGS AUTO(warnings_deinit)

/*
 * Call it after the view has resolved its frames, so that missing debug files are known. With
 * NULL for `sums`, it adds the samples up itself.
 */
MUST_CHECK struct error *warnings_collect(struct warnings *warnings, struct input *input,
					  const struct sums *sums);
/* Just those that the trace states itself: notices, losses and damage. */
MUST_CHECK struct error *warnings_collect_recorded(struct warnings *warnings,
						   const struct trace *trace);

/* Does nothing if the same text is there already. */
MUST_CHECK PRINTF_LIKE(3) struct error *warnings_add(struct warnings *warnings, const char *kind,
						     const char *format, ...);

bool warnings_have(const struct warnings *warnings, const char *kind);

/* As warnings on standard error, for commands whose output is not for people. */
void warnings_print(const struct warnings *warnings);
/* warnings_collect() and then warnings_print(). */
MUST_CHECK struct error *warnings_collect_and_print(struct input *input, const struct sums *sums);
/* As "warnings": [{"kind", "text"}]. */
void warnings_put_json(const struct warnings *warnings, struct json_writer *json);
