/*
 * The vendor's metrics for the machine that the counts come from, by type of core. Where the
 * vendor's files are missing or have no top-down tree, the built-in model that fits best gives it.
 */
#pragma once

#include "record/stat/core_metrics.h"
#include "record/stat/count_source.h"

/* A zeroed library is empty. */
struct metric_library {
	struct vendor_table table;
	VECTOR(struct core_metrics) cores;
};

MUST_CHECK struct error *metric_library_load(struct metric_library *library,
					     struct count_source *source);
void metric_library_deinit(struct metric_library *library);

/* Whether the word names a metric or a group of them. */
bool metric_library_has(const struct metric_library *library, const char *word);

/* The shell command that gets the vendor's files for a CPU. */
const char *vendor_download_command(const char *cpuid);
