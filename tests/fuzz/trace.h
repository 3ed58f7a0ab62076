/* What the targets that write traces share with those that read them. */
#pragma once

#include "tests/fuzz/target.h"

/* Loads a trace, and checks what a loaded trace promises. A valid one must not be refused. */
void check_trace(struct span bytes, bool is_valid);

/* Appends the example of rows.h as a perf.data file. */
void put_example_perfdata(struct buffer *out, bool in_pipe_mode);
