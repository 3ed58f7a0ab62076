/*
 * Errors are values. A function that can fail returns a `struct error *`, or NULL for success,
 * and the caller owns it. A message says what failed, on which object, and what to try; it starts
 * in lower case and has no final full stop. Further lines hold advice.
 */
#pragma once

#include "common/base/base.h"

struct error {
	const char *message;
	/* The errno value behind the failure, or 0. */
	int errnum;
	/* The command line was wrong, as opposed to something failing. */
	bool usage;
};

/* None of these returns NULL: without memory they return error_no_memory(). */
#define ERROR_RESULT MUST_CHECK __attribute__((returns_nonnull))
ERROR_RESULT PRINTF_LIKE(1) struct error *error_new(const char *format, ...);
ERROR_RESULT PRINTF_LIKE(1) struct error *error_usage(const char *format, ...);
/* Appends ": " and the text of errno. */
ERROR_RESULT PRINTF_LIKE(1) struct error *error_from_errno(const char *format, ...);
/* Remembers `errnum` but leaves the message as given. */
ERROR_RESULT PRINTF_LIKE(2) struct error *error_with_code(int errnum, const char *format, ...);
ERROR_RESULT struct error *error_no_memory(void);
/* For an error that is remembered, and returned more than once. */
ERROR_RESULT struct error *error_copy(const struct error *err);

/* Both consume `err` and pass NULL through. One prefixes "context: ", the other adds a line. */
MUST_CHECK PRINTF_LIKE(2) struct error *error_wrap(struct error *err, const char *format, ...);
MUST_CHECK PRINTF_LIKE(2) struct error *error_advise(struct error *err, const char *format, ...);

void error_destroy(struct error *err);
DEFINE_AUTO_DESTROY(error)

/* Returns the first of two results that is an error, and destroys the other. */
MUST_CHECK struct error *error_first(struct error *first, struct error *second);

/*
 * A shortage is a failure of the machine: no memory, no descriptor, or an I/O error. It says
 * nothing about the input, so it must never be taken for "damaged" or "not found".
 */
bool errno_is_shortage(int errnum);
/* False for NULL. */
bool error_is_shortage(const struct error *err);

/*
 * For when a call has failed that does not say why, as those of libelf and libdw do not. Gives an
 * error if errno tells of a shortage, and else NULL. Set errno to 0 before the call.
 */
MUST_CHECK struct error *error_if_errno_is_shortage(const char *file_name);

/* For a step whose input may be missing or bad: returns a shortage, and destroys other errors. */
MUST_CHECK struct error *error_only_shortage(struct error *err);

/*
 * The same for code that cannot return an error: the first shortage is kept in `*shortage`, which
 * its owner must return in the end. Threads may share it, and NULL stands for nowhere. Says whether
 * there was an error of any kind.
 */
bool error_keep_shortage(struct error **shortage, struct error *err);

/* For steps whose failure changes no result: destroys the error and says if there was one. */
bool error_discard(struct error *err);

/* Returns from the calling function if the expression gives an error. */
#define TRY(expression)                                    \
	({                                                 \
		struct error *tried_error_ = (expression); \
		if (tried_error_)                          \
			return tried_error_;               \
	})

/*
 * For a step whose input may be missing or bad. Returns a shortage from the calling function, and
 * otherwise tells whether the step succeeded.
 */
#define TRY_OPTIONAL(expression)                              \
	({                                                    \
		struct error *optional_error_ = (expression); \
		if (error_is_shortage(optional_error_))       \
			return optional_error_;               \
		!error_discard(optional_error_);              \
	})

/* Returns "out of memory" from the calling function if the expression is false or NULL. */
#define TRY_ALLOC(expression)                     \
	({                                        \
		if (!(expression))                \
			return error_no_memory(); \
	})
