/* Opens what the user names for reading: traces, and perf.data files, which are converted. */
#pragma once

#include "format/trace/trace.h"

#define DEFAULT_TRACE_PATH "trace.pmr"

struct locator;

/*
 * "-" is standard input, and no path at all means DEFAULT_TRACE_PATH. The locator finds the
 * binaries that a perf.data file names.
 */
MUST_CHECK struct error *trace_open(const char *const *paths, size_t count, struct locator *locator,
				    struct trace **ret);
