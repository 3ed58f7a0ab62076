/* A diff as text, CSV and JSON. */
#pragma once

#include "report/diff/diff.h"
#include "report/text/header.h"

/* Each leaves out the rows that are within noise and below `percent_limit` on both sides. */
MUST_CHECK struct error *diff_print_text(const struct diff *diff, double percent_limit,
					 const struct terminal *terminal);
void diff_print_csv(const struct diff *diff, double percent_limit, FILE *out);
void diff_print_json(const struct diff *diff, double percent_limit, FILE *out);

/* "+20.1%", or "new" or "gone". */
struct short_text diff_row_growth_text(const struct diff_row *row);
