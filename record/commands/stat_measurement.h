/* Runs a negotiated plan: starts the command, waits, reads and prints, as often as was asked. */
#pragma once

#include "record/commands/stat_printer.h"
#include "record/stat/saved_counts.h"
#include "record/target/supervisor.h"

/* Set the members down to `printer`, and leave the rest zeroed. */
struct measurement {
	const struct plan *plan;
	/* With these nothing is run, and there is no target, supervisor or command. */
	const struct saved_counts *saved;
	const struct target *target;
	const struct supervisor *supervisor;
	/* Ends with NULL, and may be empty. */
	char **command;
	/* Shell commands to run before and after each run, or NULL. */
	const char *pre;
	const char *post;
	bool divert_stdout;
	uint64_t repeats;
	/* Each is 0 for none. */
	uint64_t interval_ns;
	uint64_t interval_limit;
	uint64_t duration_ns;
	/* It also says how the counts are broken down. */
	struct stat_printer printer;

	/* As a shell gives it: the command's first that was not 0. */
	int status;
	int fatal_signal;
	/* The user has asked pmrec to stop. */
	bool interrupted;
	struct run_times times;
	string_vector warnings;
	struct arena storage;
};

MUST_CHECK struct error *measurement_run(struct measurement *measurement);
void measurement_deinit(struct measurement *measurement);
#define AUTO_MEASUREMENT AUTO(measurement_deinit)
