/* Opens what the user names for reading: traces, and perf.data files, which are converted. */
#pragma once

#include "format/trace/trace.h"

#define DEFAULT_TRACE_PATH "trace.pmr"

struct locator;

/*
 * Appends the path, or if it is a folder, the paths of the traces in it in the order of their
 * names. A folder that perf recorded into is one recording, and stays as it is.
 */
MUST_CHECK struct error *trace_expand_path(const char *path, struct arena *storage,
					   string_vector *ret);

/*
 * "-" is standard input, a folder stands for the traces in it, and no path at all means
 * DEFAULT_TRACE_PATH. The locator finds the
 * binaries that a perf.data file names.
 */
MUST_CHECK struct error *trace_open(const char *const *paths, size_t count, struct locator *locator,
				    const struct load_options *options, struct trace **ret);
