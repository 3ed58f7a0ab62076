/* What a reader finds out about a loaded trace joins the recorder's notices, which every view
 * shows. */
#pragma once

#include "format/trace/trace.h"

MUST_CHECK PRINTF_LIKE(2) struct error *trace_warn(struct trace *trace, const char *format, ...);
