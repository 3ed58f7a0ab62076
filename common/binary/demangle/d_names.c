#include "common/binary/demangle/d_names.h"

#include <ctype.h>
#include <libiberty/demangle.h>

#include "common/binary/demangle/name_limits.h"

#define LETTERS 26
/* The estimate below is often a hundred times too high. */
#define MAX_ESTIMATED_LENGTH (64 * MAX_DEMANGLED_LENGTH)

/* After a Q: how far back it points, in base 26 with the last digit in lower case. Or 0. */
static size_t back_reference_distance(const char *digits)
{
	size_t distance = 0;
	for (; isupper((unsigned char)*digits) && distance < MAX_MANGLED_LENGTH; digits++)
		distance = distance * LETTERS + (*digits - 'A');
	return islower((unsigned char)*digits) ? distance * LETTERS + (*digits - 'a') : 0;
}

/*
 * libiberty cannot be stopped once it has begun on a D name, so its work is bounded first. A
 * reference to an identifier adds that once. One to a type adds at most all that lies between.
 */
static bool expands_within_limit(const char *name)
{
	uint32_t length_before[MAX_MANGLED_LENGTH + 1] = { 0 };
	for (size_t i = 0; name[i]; i++) {
		size_t distance = name[i] == 'Q' ? back_reference_distance(name + i + 1) : 0;
		uint32_t added = 1;
		if (distance && distance <= i)
			added = isdigit((unsigned char)name[i - distance])
					? distance
					: length_before[i] - length_before[i - distance];
		length_before[i + 1] = length_before[i] + added;
		if (length_before[i + 1] > MAX_ESTIMATED_LENGTH)
			return false;
	}
	return true;
}

/* Where the last parameter list opens. Brackets after a ! hold a template's arguments instead. */
static size_t length_without_parameters(const char *text)
{
	const char *last = strrchr(text, ')');
	if (!last || strchr(last, '.'))
		return strlen(text);
	int depth = 0;
	for (const char *c = last; c > text; c--) {
		depth += (*c == ')') - (*c == '(');
		if (!depth)
			return c[-1] == '!' ? strlen(text) : (size_t)(c - text);
	}
	return strlen(text);
}

bool d_demangle(const char *name, bool with_parameters, struct buffer *out)
{
	if (strlen(name) > MAX_MANGLED_LENGTH || !expands_within_limit(name))
		return false;
	AUTO_FREE char *text = dlang_demangle(name, 0);
	if (!text || strlen(text) > MAX_DEMANGLED_LENGTH)
		return false;
	buffer_put(out, text, with_parameters ? strlen(text) : length_without_parameters(text));
	return true;
}
