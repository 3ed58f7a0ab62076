/* What `pmrec info` prints for a store. */
#pragma once

#include "report/store/contents.h"
#include "report/text/header.h"

MUST_CHECK struct error *store_info_print(const struct store_contents *contents,
					  enum output_format format, FILE *out);
