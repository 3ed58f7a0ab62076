/* Reading text that people and the kernel write: words, numbers, lists and near misses. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/vector.h"

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
bool text_starts_with_any(const char *text, const char *const *prefixes, size_t count);
/* What follows the last slash. */
const char *text_base_name(const char *path);
/* Cuts white space off both ends, in place. */
char *text_trim(char *text);

/* Some editors put this before UTF-8 text. */
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
/*
 * Overwrites each occurrence of an invisible character with spaces. Pasted text brings such along,
 * and files that were joined have a byte order mark in the middle.
 */
void text_blank_out(char *text, const char *invisible);

/* Each takes the whole text or fails. Integers are decimal, or hexadecimal after 0x. */
MUST_CHECK bool text_to_u64(const char *text, uint64_t *ret);
MUST_CHECK bool text_to_double(const char *text, double *ret);
/* Bytes, with an optional K, M or G (powers of 1024) and B. */
MUST_CHECK bool text_to_size(const char *text, uint64_t *ret);
/* Nanoseconds, from a number with ns, us, ms, s, m, h or d, or else counted in `unit_ns`. */
MUST_CHECK bool text_to_duration(const char *text, uint64_t unit_ns, uint64_t *ret);

/* Appends the numbers of a list such as "0-3,8", none of which may exceed `limit`. */
MUST_CHECK struct error *text_to_ranges(const char *text, uint32_t limit, u32_vector *ret);

/* Finds what a mistyped word was meant to be: set `word`, offer each candidate, read `best`. */
struct suggestion {
	const char *word;
	/* Borrowed from the closest candidate; NULL if none is close. */
	const char *best;
	size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
/* Adds "did you mean" to an error, if a candidate was close. */
MUST_CHECK struct error *suggestion_advise(const struct suggestion *suggestion, struct error *err);

/*
 * Finds a word, in any letter case, in a list that ends with NULL. The usage error calls the
 * word an unknown `what`, and lists the choices.
 */
MUST_CHECK struct error *text_choose(const char *word, const char *const *choices, const char *what,
				     int *ret);

/* Short text returned by value, for use as a printf argument: text_of_size(n).text. */
struct short_text {
	char text[32];
};

/* "1,234,567" */
struct short_text text_of_count(uint64_t count);
/* "1.2 MiB" */
struct short_text text_of_size(uint64_t bytes);
/* "1.23 s", "450 ms" */
struct short_text text_of_duration(uint64_t time_ns);
