/* The text of the sort keys that describe a wait: what it was for, and who ended it. */
#pragma once

#include "report/aggregate/sums.h"

/* The sum's frames must have been resolved. None appends a NUL. */
void wait_put_state(const struct trace *trace, const struct sum_key *sum, struct buffer *out);
void wait_put_syscall(const struct trace *trace, const struct sum_key *sum, struct buffer *out);
void wait_put_lock(const struct symbolizer *symbolizer, const struct sum_key *sum,
		   struct buffer *out);
void wait_put_waker(const struct trace *trace, const struct sum_key *sum, struct buffer *out);
void wait_put_waker_origin(const struct symbolizer *symbolizer, const struct sum_key *sum,
			   struct buffer *out);

/* A key's value where it does not apply, and where the trace does not tell. */
#define NO_VALUE "[none]"
#define UNKNOWN_VALUE "[unknown]"
/* The waker of a wait that outlasted the trace. */
#define STILL_WAITING "[still waiting]"

static inline bool wait_value_is_known(const char *value)
{
	return strcmp(value, NO_VALUE) != 0 && strcmp(value, UNKNOWN_VALUE) != 0;
}

/* Tables for people have a dash where a key does not apply. */
static inline const char *wait_value_shown(const char *value)
{
	return strcmp(value, NO_VALUE) == 0 ? "-" : value;
}
