/* stat's results for people. */
#pragma once

#include "record/commands/stat_output.h"
#include "record/commands/stat_row.h"

/* Takes out the rows that a top-down tree shows in their place. */
MUST_CHECK struct error *text_table_put_rows(const struct stat_printer *printer, row_vector *rows);
void text_table_put_times(const struct stat_printer *printer, const struct run_times *times);

/* "CPU3", "S0-C1" or a thread's id. */
struct short_text place_text(const struct place_key *key);
