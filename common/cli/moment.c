#include "common/cli/moment.h"

#include <strings.h>
#include <time.h>

/* A smaller number is more likely a year, a date without its dashes, or a time without its unit. */
#define EARLIEST_SECONDS 100000000
#define LATEST_SECONDS (UINT64_MAX / NS_PER_SECOND - 1)

/* Moves past a decimal point and its digits, if there is one. */
static uint64_t take_fraction(const char **text)
{
	uint64_t fraction_ns = 0, unit_ns = NS_PER_SECOND;
	if (**text != '.')
		return 0;
	for (++*text; **text >= '0' && **text <= '9'; ++*text)
		fraction_ns += (unit_ns /= 10) * (**text - '0');
	return fraction_ns;
}

static bool parse_epoch(const char *text, uint64_t *ret)
{
	text += *text == '@';
	uint64_t seconds = strtoull(text, NULL, 10);
	size_t digits = strspn(text, "0123456789");
	text += digits;
	*ret = seconds * NS_PER_SECOND + take_fraction(&text);
	return digits && !*text && seconds >= EARLIEST_SECONDS && seconds <= LATEST_SECONDS;
}

static bool parse_age(char *text, uint64_t now_ns, uint64_t *ret)
{
	uint64_t age_ns = 0;
	if (text_ends_with(text, "ago"))
		text[strlen(text) - strlen("ago")] = '\0';
	text = text_trim(text + (*text == '-'));
	bool has_unit = *text && strchr("smhd", text[strlen(text) - 1]);
	if (strcasecmp(text, "now") != 0 && !(has_unit && text_to_duration(text, 1, &age_ns)))
		return false;
	*ret = now_ns - MIN(age_ns, now_ns);
	return true;
}

/* Moves past what fits a format of strptime(), and changes nothing if it does not. */
static bool take(const char **text, const char *format, struct tm *parts)
{
	struct tm trial = *parts;
	const char *rest = strptime(*text, format, &trial);
	if (rest) {
		*text = rest;
		*parts = trial;
	}
	return rest != NULL;
}

static bool parse_date(const char *text, uint64_t now_ns, uint64_t *ret)
{
	time_t now = (time_t)(now_ns / NS_PER_SECOND);
	struct tm parts = { 0 };
	localtime_r(&now, &parts);
	parts.tm_hour = parts.tm_min = parts.tm_sec = 0;
	bool is_yesterday = take(&text, "yesterday", &parts);
	bool has_date = is_yesterday || take(&text, "today", &parts) || take(&text, "%F", &parts);
	text += has_date && *text == 'T';
	bool has_time = take(&text, " %T", &parts) || take(&text, " %R", &parts);
	uint64_t fraction_ns = has_time ? take_fraction(&text) : 0;
	parts.tm_gmtoff = 0;
	bool has_zone = take(&text, " UTC", &parts) || take(&text, " %z", &parts);
	long offset = parts.tm_gmtoff;
	/* A day that its month lacks comes back as one of the next month. */
	struct tm same_day = { .tm_year = parts.tm_year,
			       .tm_mon = parts.tm_mon,
			       .tm_mday = parts.tm_mday };
	timegm(&same_day);
	if (*text || !(has_date || has_time) || same_day.tm_mday != parts.tm_mday)
		return false;
	parts.tm_mday -= is_yesterday;
	parts.tm_isdst = -1;
	time_t seconds = has_zone ? timegm(&parts) - offset : mktime(&parts);
	*ret = (uint64_t)MIN(MAX(seconds, 0), (time_t)LATEST_SECONDS) * NS_PER_SECOND + fraction_ns;
	return true;
}

struct error *moment_parse(const char *text, uint64_t now_ns, uint64_t *ret)
{
	AUTO_FREE char *copy = strdup(text);
	TRY_ALLOC(copy);
	char *word = text_trim(copy);
	if (!parse_epoch(word, ret) && !parse_date(word, now_ns, ret) &&
	    !parse_age(word, now_ns, ret))
		return error_usage("'%s' is not a moment\nwrite 2026-03-01, '2026-03-01 14:30', "
				   "2026-03-01T14:30Z, yesterday, or 2h for two hours ago",
				   text);
	*ret = MAX(*ret, 1);
	return NULL;
}

struct short_text text_of_moment(uint64_t wall_ns)
{
	struct short_text date = { 0 };
	time_t seconds = (time_t)(wall_ns / NS_PER_SECOND);
	struct tm parts;
	if (gmtime_r(&seconds, &parts))
		strftime(date.text, sizeof(date.text), "%F %T UTC", &parts);
	return date;
}
