/*
 * Judges a tracepoint's format after libtraceevent has parsed it. The library prints 0 for a name
 * or an operator that it does not know, and reads past the end of an array, without saying so.
 * A format that would make it do that is damaged, or uses something that only its kernel knows.
 */
#pragma once

#include <traceevent/event-parse.h>

#include "common/base/base.h"

/* Whether the fields have sizes that suit their types, different names, and do not overlap. */
bool tracepoint_fields_are_sound(const struct tep_event *event);

/* Whether the library can evaluate all of the print format, from the event's own fields. */
bool tracepoint_print_is_sound(const struct tep_event *event);

/*
 * The library takes every array of bytes for a string. This leaves TEP_FIELD_IS_STRING on those
 * that are printed with %s, and on arrays of plain char that are not printed as something else.
 */
void tracepoint_mark_strings(struct tep_event *event);

/* The field that an argument names, or NULL if it is something else or there is no such field. */
struct tep_format_field *tracepoint_field_of(const struct tep_event *event,
					     const struct tep_print_arg *arg);

/* Walks a print format's conversions together with their arguments. */
struct conversion {
	const char *percent;
	/* The conversion's letter, and the rest of the format. */
	const char *letter;
	/* The argument that a * takes, or NULL. */
	const struct tep_print_arg *width;
	/* NULL if the arguments have run out. */
	const struct tep_print_arg *value;
	const struct tep_print_arg *unused;
};

struct conversion conversion_before_first(const struct tep_event *event);
bool conversion_next(struct conversion *at);
