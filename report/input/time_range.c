#include "report/input/time_range.h"

#include "common/base/text.h"

#define NS_DIGITS 9

/* Exact to the nanosecond, which a double is not after months of uptime. */
static bool parse_seconds(const char *text, uint64_t *ret)
{
	size_t whole = strspn(text, "0123456789");
	const char *fraction = text + whole + (text[whole] == '.');
	size_t digits = strspn(fraction, "0123456789");
	if (fraction[digits] || whole + digits == 0 || whole > 10 || digits > NS_DIGITS)
		return text_to_duration(text, NS_PER_SECOND, ret);
	uint64_t nanoseconds = strtoull(fraction, NULL, 10);
	for (; digits < NS_DIGITS; digits++)
		nanoseconds *= 10;
	*ret = strtoull(text, NULL, 10) * NS_PER_SECOND + nanoseconds;
	return true;
}

/* Leaves `ret` alone if the text is empty. */
static bool parse_moment(const char *text, struct time_range span, uint64_t *ret)
{
	if (!text || !*text)
		return true;
	if (*text != '+')
		return parse_seconds(text, ret);
	return parse_seconds(text + 1, ret) && !__builtin_add_overflow(*ret, span.start_ns, ret);
}

static bool parse_percent(char *text, double *ret)
{
	if (!text_ends_with(text, "%"))
		return false;
	text[strlen(text) - 1] = 0;
	return text_to_double(text, ret) && *ret >= 0 && *ret <= 100;
}

static uint64_t moment_at(struct time_range span, double percent)
{
	if (percent >= 100)
		return span.end_ns;
	return span.start_ns + (uint64_t)((double)(span.end_ns - span.start_ns) * percent / 100);
}

static bool parse_part(char *text, struct time_range span, struct time_range *ret)
{
	bool numbered = strchr(text, '/');
	double from, to;
	if (!parse_percent(strsep(&text, "/-,"), &from))
		return false;
	if (numbered || !text) {
		uint64_t number = 1;
		if (text && (!text_to_u64(text, &number) || !number))
			return false;
		to = from * (double)number;
		from = to - from;
	} else if (!parse_percent(text, &to)) {
		return false;
	}
	*ret = (struct time_range){ moment_at(span, from), moment_at(span, to) };
	return from < 100;
}

struct error *time_range_parse(const char *text, struct time_range span, struct time_range *ret)
{
	AUTO_FREE char *copy = strdup(text);
	TRY_ALLOC(copy);
	*ret = (struct time_range){ 0, UINT64_MAX };
	char *rest = copy;
	bool valid = strchr(copy, '%')
			     ? parse_part(copy, span, ret)
			     : *copy && parse_moment(strsep(&rest, ","), span, &ret->start_ns) &&
				       parse_moment(rest, span, &ret->end_ns);
	if (!valid)
		return error_new("'%s' is not a range of time\n"
				 "write 1234.5,1236 (as script shows times), +0.5,+2 (from the "
				 "start) or 10%%-20%%",
				 text);
	return ret->start_ns > ret->end_ns ? error_new("'%s' ends before it starts", text) : NULL;
}
