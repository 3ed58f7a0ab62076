/* What every unit test includes: cmocka, assertions on errors, and seeded random numbers. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* cmocka 2 has new names for some assertions, which version 1 lacks. */
#define CMOCKA_DISABLE_DEPRECATION_WARNINGS
#include <cmocka.h>

#include "common/base/error.h"
#include "common/base/map.h"

static inline void check_ok(struct error *err, int line)
{
	if (err)
		fail_msg("line %d: unexpected error: %s", line, err->message);
}

static inline void check_error(struct error *err, const char *text, int line)
{
	if (!err || !strstr(err->message, text))
		fail_msg("line %d: expected an error with '%s', got: %s", line, text,
			 err ? err->message : "success");
	error_destroy(err);
}

#define assert_ok(expression) check_ok(expression, __LINE__)
/* The expression must give an error whose message contains `text`. */
#define assert_error(expression, text) check_error(expression, text, __LINE__)

static inline uint64_t random_next(uint64_t *seed)
{
	return hash_word(++*seed);
}
