#include "report/input/patterns.h"

#include <fnmatch.h>
#include <strings.h>

#include "common/base/text.h"

bool name_matches(const char *pattern, const char *name)
{
	return strcmp(pattern, name) == 0 ||
	       (strpbrk(pattern, "*?") && fnmatch(pattern, name, FNM_NOESCAPE) == 0);
}

bool event_name_matches(const char *pattern, const char *name)
{
	size_t length = strlen(pattern);
	const char *after_pmu = strchr(name, '/');
	if (strncasecmp(name, pattern, length) == 0 && strchr(":/", name[length]))
		return true;
	if (after_pmu && strncasecmp(after_pmu + 1, pattern, length) == 0 &&
	    strchr(",/", after_pmu[1 + length]))
		return true;
	return name_matches(pattern, name);
}

bool dso_matches(const char *pattern, const struct trace *trace, uint32_t module)
{
	return name_matches(pattern, module_name(trace, module)) ||
	       (module && strcmp(pattern, trace->modules.items[module].path) == 0);
}

bool region_matches(const char *pattern, const struct trace *trace, uint32_t region)
{
	if (name_matches(pattern, trace->regions.items[region].name))
		return true;
	for (size_t end = strlen(pattern); region; region = trace->regions.items[region].parent) {
		const char *name = trace->regions.items[region].name;
		size_t length = strlen(name);
		if (length > end || memcmp(pattern + end - length, name, length) != 0)
			return false;
		if (length == end)
			return true;
		end -= length + 1;
		if (pattern[end] != '/')
			return false;
	}
	return false;
}

bool function_matches(const char *pattern, const struct function *function)
{
	const char *name = function->short_name;
	return function_has_name(function, pattern) || name_matches(pattern, name) ||
	       (text_starts_with(name, pattern) && function_name_stem(name) == strlen(pattern));
}
