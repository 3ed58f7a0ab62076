/* Where and how stat's results are written: what its formats share. */
#pragma once

#include "common/cli/json.h"
#include "record/stat/counters.h"

enum stat_format {
	STAT_TEXT,
	STAT_CSV,
	STAT_JSON,
	STAT_PERF,
};

/* Set the members down to `out`, and leave the rest zeroed. */
struct stat_printer {
	enum stat_format format;
	/* Between the fields of CSV and of perf's columns. NULL for a comma. */
	const char *separator;
	const char *target;
	struct cpu_list cpus;
	enum breakdown breakdown;
	bool has_cgroups;
	bool has_regions;
	bool has_intervals;
	bool has_repeats;
	/* A vendor's metrics have further columns. */
	bool has_vendor_metrics;
	/* How `pmrec record` is given the same target. */
	const char *record_arguments;
	bool writes_file;
	FILE *out;

	bool started;
	struct json_writer json;
};

/* How long the whole measurement took. */
struct run_times {
	/* Over the runs, in seconds. */
	struct series elapsed;
	/* Sums over the runs, known only for a command. */
	bool has_cpu_times;
	double user_seconds;
	double system_seconds;
};
