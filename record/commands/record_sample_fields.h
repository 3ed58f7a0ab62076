/* Option callbacks that turn perf's words for the parts of a sample into the bits of an attr. */
#pragma once

#include "common/base/error.h"

/* Each adds to a sample_type. */
MUST_CHECK struct error *want_data(void *field, const char *value);
MUST_CHECK struct error *want_weight(void *field, const char *value);
MUST_CHECK struct error *want_physical_address(void *field, const char *value);
MUST_CHECK struct error *want_data_page_size(void *field, const char *value);
MUST_CHECK struct error *want_code_page_size(void *field, const char *value);
MUST_CHECK struct error *want_transaction(void *field, const char *value);

/* Adds to a branch_sample_type. NULL, or a list that names no kind, means any branch. */
MUST_CHECK struct error *parse_branch_filter(void *field, const char *value);

/* Adds to a mask of this machine's registers. NULL means all of them. */
MUST_CHECK struct error *parse_registers(void *field, const char *value);
