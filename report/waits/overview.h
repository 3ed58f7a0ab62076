/* The three lines that open a plain report of a trace with waits: where the wall clock went. */
#pragma once

#include "report/aggregate/histogram.h"
#include "report/text/header.h"

/* `waits` is the default table of the off-CPU event. Without switches it prints nothing. */
MUST_CHECK struct error *overview_print(const struct terminal *terminal, const struct input *input,
					const struct histogram *waits);
