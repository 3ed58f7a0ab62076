/* The three lines that open a plain report of a trace with waits: where the wall clock went. */
#pragma once

#include "report/aggregate/histogram.h"
#include "report/text/header.h"

/* It starts zeroed, and stays so for a trace without switches. */
struct overview_text {
	struct buffer wall_clock;
	struct buffer threads;
	const char *advice;
};

void overview_text_deinit(struct overview_text *text);

/* `waits` is the default table of the off-CPU event, or NULL. */
MUST_CHECK struct error *overview_describe(const struct input *input, const struct histogram *waits,
					   struct overview_text *ret);
MUST_CHECK struct error *overview_print(const struct terminal *terminal, const struct input *input,
					const struct histogram *waits);
