/* The flags that Java and Node.js need for names and stacks, given only where that runtime ran. */
#pragma once

#include "report/aggregate/sums.h"
#include "report/warnings/list.h"

/* For generated code that has no names. */
const char *runtime_advice_on_names(const struct trace *trace);
/* For stacks that are cut or guessed: a further line, or empty text. */
const char *runtime_advice_on_stacks(const struct trace *trace);

MUST_CHECK struct error *warn_of_interpreted_javascript(struct warnings *warnings,
							const struct symbolizer *symbolizer,
							const struct sums *sums);
