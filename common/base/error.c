#include "common/base/error.h"

#include <errno.h>
#include <stdarg.h>

static const struct error no_memory = { .message = "out of memory", .errnum = ENOMEM };

struct error *error_no_memory(void)
{
	return (struct error *)&no_memory;
}

/* The message is the three pieces in a row, stored behind the error itself. */
static struct error *error_join(struct error traits, const char *head, const char *separator,
				const char *tail)
{
	if (!head || !tail)
		return error_no_memory();
	size_t size = strlen(head) + strlen(separator) + strlen(tail) + 1;
	struct error *err = malloc(sizeof(*err) + size);
	if (!err)
		return error_no_memory();
	char *message = (char *)(err + 1);
	snprintf(message, size, "%s%s%s", head, separator, tail);
	*err = traits;
	err->message = message;
	return err;
}

/* The text that the enclosing variadic function was asked to format, or NULL. */
#define FORMATTED(format)                                      \
	({                                                     \
		va_list arguments_;                            \
		va_start(arguments_, format);                  \
		char *text_;                                   \
		if (vasprintf(&text_, format, arguments_) < 0) \
			text_ = NULL;                          \
		va_end(arguments_);                            \
		text_;                                         \
	})

struct error *error_new(const char *format, ...)
{
	AUTO_FREE char *text = FORMATTED(format);
	return error_join((struct error){ 0 }, text, "", "");
}

struct error *error_usage(const char *format, ...)
{
	AUTO_FREE char *text = FORMATTED(format);
	return error_join((struct error){ .usage = true }, text, "", "");
}

struct error *error_from_errno(const char *format, ...)
{
	int errnum = errno;
	AUTO_FREE char *text = FORMATTED(format);
	return error_join((struct error){ .errnum = errnum }, text, ": ", strerror(errnum));
}

struct error *error_with_code(int errnum, const char *format, ...)
{
	AUTO_FREE char *text = FORMATTED(format);
	return error_join((struct error){ .errnum = errnum }, text, "", "");
}

struct error *error_copy(const struct error *err)
{
	return error_join(*err, err->message, "", "");
}

struct error *error_wrap(struct error *err, const char *format, ...)
{
	if (!err)
		return NULL;
	AUTO_FREE char *text = FORMATTED(format);
	struct error *wrapped = error_join(*err, text, ": ", err->message);
	error_destroy(err);
	return wrapped;
}

struct error *error_advise(struct error *err, const char *format, ...)
{
	if (!err)
		return NULL;
	AUTO_FREE char *text = FORMATTED(format);
	struct error *advised = error_join(*err, err->message, "\n", text);
	error_destroy(err);
	return advised;
}

void error_destroy(struct error *err)
{
	if (err != &no_memory)
		free(err);
}

struct error *error_first(struct error *first, struct error *second)
{
	if (!first)
		return second;
	error_destroy(second);
	return first;
}

bool errno_is_shortage(int errnum)
{
	return errnum == ENOMEM || errnum == EMFILE || errnum == ENFILE || errnum == EIO;
}

bool error_is_shortage(const struct error *err)
{
	return err && errno_is_shortage(err->errnum);
}

struct error *error_if_errno_is_shortage(const char *file_name)
{
	return errno_is_shortage(errno) ? error_from_errno("cannot read %s", file_name) : NULL;
}

struct error *error_only_shortage(struct error *err)
{
	if (error_is_shortage(err))
		return err;
	error_destroy(err);
	return NULL;
}

bool error_keep_shortage(struct error **shortage, struct error *err)
{
	if (!err)
		return false;
	struct error *none = NULL;
	if (!shortage || !error_is_shortage(err) ||
	    !__atomic_compare_exchange_n(shortage, &none, err, false, __ATOMIC_SEQ_CST,
					 __ATOMIC_SEQ_CST))
		error_destroy(err);
	return true;
}

bool error_discard(struct error *err)
{
	bool failed = err != NULL;
	error_destroy(err);
	return failed;
}
