/* Writes results as text, CSV or JSON: once at the end, or once for each interval. */
#pragma once

#include "record/commands/stat_output.h"

/* `time` is when the interval ended, in seconds from the start. */
MUST_CHECK struct error *printer_put_results(struct stat_printer *printer,
					     const struct results *results, double time);
void printer_finish(struct stat_printer *printer, const struct run_times *times);
