/* stat's results for people. */
#pragma once

#include "record/commands/stat_printer.h"
#include "record/commands/stat_row.h"

MUST_CHECK struct error *text_table_put_rows(const struct printer *printer, const row_vector *rows);
void text_table_put_times(const struct printer *printer, const struct run_times *times);
