/* How each recording was made, as comment lines with the labels of `perf report --header`. */
#pragma once

#include "report/input/input.h"

struct header_choice {
	bool is_wanted;
	/* Nothing else is to be printed. */
	bool is_alone;
};

/* For a struct header_choice: --header and --header-only. */
extern const struct option_spec perf_header_specs[];

MUST_CHECK struct error *perf_header_print(const struct input *input, FILE *out);
