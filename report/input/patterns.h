/* What a name in a filter stands for. In each, * and ? match any text. */
#pragma once

#include "report/symbolize/symbolizer.h"

bool name_matches(const char *pattern, const char *name);
/* "cycles" stands for "cycles:u", and on a hybrid CPU for "cpu_core/cycles/u". */
bool event_name_matches(const char *pattern, const char *name);
bool dso_matches(const char *pattern, const struct trace *trace, uint32_t module);
/* A region's name, or the end of its path, as in outer/inner. */
bool region_matches(const char *pattern, const struct trace *trace, uint32_t region);
/* "parse" stands for "parse.isra.0" and "parse.cold" too, as it does in a diff. */
bool function_matches(const char *pattern, const struct function *function);
