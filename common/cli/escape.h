/*
 * Keeps names from a trace or a file as plain text, wherever they are shown. Control characters,
 * direction overrides and invalid UTF-8 are spelled out as \xNN, one for each byte.
 */
#pragma once

#include "common/base/buffer.h"

/* What stands for text that was left out. */
#define CUT_MARK ".."

/* The length of the valid UTF-8 character at `text`, or 0 at the end and for an invalid one. */
size_t utf8_decode(const char *text, uint32_t *ret);

/* Whether a character could drive a terminal or reorder the text around it. */
bool is_unsafe_character(uint32_t character);

/* Appends the text made safe. `also` lists more ASCII characters to spell out, or is NULL. */
void escape_text(struct buffer *out, const char *text, const char *also);

/* Prints the text made safe. */
void escape_print(FILE *out, const char *text);
/* The same with each double quote written twice, as in CSV. */
void escape_print_doubling_quotes(FILE *out, const char *text);

/* The columns that the text takes once it is made safe. */
size_t escape_width(const char *text);

/* How many bytes at the start of the text fit in `width` columns, once it is made safe. */
size_t escape_prefix_length(const char *text, size_t width);

/* Appends the text made safe and cut to `width` columns, marking a cut. Returns the columns. */
size_t escape_fit(struct buffer *out, const char *text, size_t width);
