/* The columns of `perf stat -x`, for the scripts that read them. */
#pragma once

#include "record/commands/stat_output.h"
#include "record/commands/stat_row.h"

MUST_CHECK struct error *perf_columns_put_rows(const struct stat_printer *printer,
					       const row_vector *rows);
