/* What commands say on standard error, and the statuses they end with. */
#pragma once

#include "common/base/error.h"

enum exit_status {
	EXIT_USAGE = 2,
	/* push reached the store, but a trace is such that no second try would store it. */
	EXIT_BAD_TRACE = 3,
	/* record and stat pass on their command's status, so their own lie where a shell's do. */
	EXIT_OWN_FAILURE = 125,
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
};

/* Prints "pmrec: LABEL: text", made safe, with later lines indented. `label` may be NULL. */
PRINTF_LIKE(2) void message_print(const char *label, const char *format, ...);

/*
 * A handler for SIGBUS. Traces are read through mappings, and that signal is all that the kernel
 * says when someone truncates the file meanwhile.
 */
_Noreturn void message_exit_on_bus_error(int signal_number);

/*
 * Ends a command: prints and destroys `err`, or else checks that standard output was written.
 * Returns 0, EXIT_FAILURE or EXIT_USAGE.
 */
int message_finish(struct error *err);
