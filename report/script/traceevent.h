/*
 * The calls into libtraceevent, which is loaded on first use. It trusts a format, and a damaged one
 * makes it crash, loop or leak: call this only in a process that can be lost. Nothing is freed.
 */
#pragma once

#include "format/trace/trace.h"

enum traceevent_result {
	TRACEEVENT_DECODED,
	/* The fields are decoded, but the print format cannot be trusted: the text is empty. */
	TRACEEVENT_FIELDS_ONLY,
	TRACEEVENT_NOT_BUILT,
	TRACEEVENT_NOT_LOADED,
	TRACEEVENT_BAD_FORMAT,
	TRACEEVENT_BAD_DATA,
	TRACEEVENT_RESULT_COUNT,
};

enum value_kind {
	VALUE_UNSIGNED,
	VALUE_SIGNED,
	VALUE_POINTER,
	VALUE_STRING
};

/* Zeroed, with a trace, it is ready. */
struct traceevent {
	const struct trace *trace;
	/* Leaves the fields out where there is a text. */
	bool text_only;
	struct traceevent_library *library;
};

/*
 * Appends the text that the kernel would print, with a NUL. Each field follows: its name with a
 * NUL, a byte for its kind, a byte for the size of an array's elements or else 0, and its data
 * behind a varint of their size; a string's data end with a NUL. What was appended has no meaning
 * unless the result is DECODED or FIELDS_ONLY, and errno, if it was 0 before, does not tell of a
 * shortage.
 */
enum traceevent_result traceevent_decode(struct traceevent *decoder, uint32_t event,
					 struct span raw, struct buffer *out);
