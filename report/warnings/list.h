/*
 * Everything that makes a profile less trustworthy, as data, so that each view heads itself with
 * the same list. A zeroed list is empty. warnings.h fills it from a trace.
 */
#pragma once

#include "common/base/intern.h"
#include "common/cli/json.h"

/* What is rarer than this, and shows plainly in the rows anyway, gets no warning. */
#define NOTABLE_PERCENT 1.0

struct warning {
	/* For programs: "substitution", "lost", "incomplete", "cut-stacks", "unresolved", ... */
	const char *kind;
	/* Worded like an error: any further lines hold advice. Not yet escaped. */
	const char *text;
	/*
	 * It is true of every default recording on that machine, and changes no share. Programs get
	 * it with the others, but people see it as a plain line, so that they do not learn to skip
	 * warnings.
	 */
	bool is_routine;
};

struct warnings {
	VECTOR(struct warning) all;
	struct intern_table texts;
};

void warnings_deinit(struct warnings *warnings);
#define AUTO_WARNINGS AUTO(warnings_deinit)

/* Does nothing if the same text is there already. */
MUST_CHECK PRINTF_LIKE(3) struct error *warnings_add(struct warnings *warnings, const char *kind,
						     const char *format, ...);

MUST_CHECK struct error *warnings_append(struct warnings *warnings, const struct warnings *more);

/* The warning with this text, or NULL. It moves when another is added. */
struct warning *warnings_find(const struct warnings *warnings, const char *text);

bool warnings_have(const struct warnings *warnings, const char *kind);

/* As warnings on standard error, for commands whose output is not for people. */
void warnings_print(const struct warnings *warnings);
/* As "warnings": [{"kind", "text"}]. */
void warnings_put_json(const struct warnings *warnings, struct json_writer *json);
