/* stat's results for people. */
#pragma once

#include "record/commands/stat_output.h"
#include "record/commands/stat_row.h"

MUST_CHECK struct error *text_table_put_rows(const struct stat_printer *printer,
					     const row_vector *rows);
void text_table_put_times(const struct stat_printer *printer, const struct run_times *times);
