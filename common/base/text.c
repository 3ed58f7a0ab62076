#include "common/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <strings.h>

struct unit {
	const char *suffix;
	uint64_t factor;
};

bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_starts_with_any(const char *text, const char *const *prefixes, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (text_starts_with(text, prefixes[i]))
			return true;
	}
	return false;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);
	return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

const char *text_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

char *text_trim(char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	size_t length = strlen(text);
	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = 0;
	return text;
}

void text_blank_out(char *text, const char *invisible)
{
	while ((text = strstr(text, invisible)))
		memset(text, ' ', strlen(invisible));
}

bool text_to_u64(const char *text, uint64_t *ret)
{
	if (!isdigit((unsigned char)text[0]))
		return false;
	char *end;
	errno = 0;
	*ret = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
	return errno == 0 && *end == 0;
}

bool text_to_double(const char *text, double *ret)
{
	char *end;
	*ret = strtod(text, &end);
	return end != text && *end == 0 && isfinite(*ret);
}

static bool to_quantity(const char *text, const struct unit *units, size_t count, uint64_t *ret)
{
	char *suffix;
	double number = strtod(text, &suffix);
	if (suffix == text || !(number >= 0))
		return false;
	for (size_t i = 0; i < count; i++) {
		double value = number * (double)units[i].factor + 0.5;
		if (strcasecmp(suffix, units[i].suffix) == 0 && value < 0x1p63) {
			*ret = (uint64_t)value;
			return true;
		}
	}
	return false;
}

bool text_to_size(const char *text, uint64_t *ret)
{
	static const struct unit units[] = {
		{ "", 1 },	  { "B", 1 },	     { "K", KIB },	 { "KB", KIB },
		{ "KiB", KIB },	  { "M", MIB },	     { "MB", MIB },	 { "MiB", MIB },
		{ "G", BIT(30) }, { "GB", BIT(30) }, { "GiB", BIT(30) },
	};
	return to_quantity(text, units, ARRAY_SIZE(units), ret);
}

bool text_to_duration(const char *text, uint64_t unit_ns, uint64_t *ret)
{
	const struct unit units[] = {
		{ "", unit_ns },
		{ "ns", 1 },
		{ "us", 1000 },
		{ "ms", NS_PER_MS },
		{ "s", NS_PER_SECOND },
		{ "m", 60 * NS_PER_SECOND },
		{ "h", 3600 * NS_PER_SECOND },
		{ "d", 86400 * NS_PER_SECOND },
	};
	return to_quantity(text, units, ARRAY_SIZE(units), ret);
}

struct error *text_to_ranges(const char *text, uint32_t limit, u32_vector *ret)
{
	AUTO_FREE char *copy = strdup(text);
	TRY_ALLOC(copy);
	char *rest = text_trim(copy);
	while (rest && *rest) {
		char *last_text = strsep(&rest, ",");
		char *first_text = text_trim(strsep(&last_text, "-"));
		uint64_t first, last;
		if (!text_to_u64(first_text, &first) ||
		    !text_to_u64(last_text ? text_trim(last_text) : first_text, &last) ||
		    first > last)
			return error_usage("'%s' is not a list of numbers such as 0-3,8", text);
		if (last > limit || ret->count > limit)
			return error_usage("'%s' goes beyond the limit of %" PRIu32, text, limit);
		for (uint64_t number = first; number <= last; number++)
			TRY_ALLOC(vector_push(ret, (uint32_t)number));
	}
	return NULL;
}

#define SUGGESTION_MAX_LENGTH 127

/* Insertions, deletions, changes and swaps of neighbours, ignoring letter case. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	size_t rows[3][SUGGESTION_MAX_LENGTH + 1];
	for (size_t j = 0; j <= b_length; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a_length; i++) {
		size_t *row = rows[i % 3], *above = rows[(i - 1) % 3],
		       *two_above = rows[(i + 1) % 3];
		row[0] = i;
		for (size_t j = 1; j <= b_length; j++) {
			size_t change = above[j - 1] + (strncasecmp(a + i - 1, b + j - 1, 1) != 0);
			size_t gap = MIN(above[j], row[j - 1]) + 1;
			row[j] = MIN(change, gap);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				row[j] = MIN(row[j], two_above[j - 2] + 1);
		}
	}
	return rows[a_length % 3][b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
	size_t length = strlen(suggestion->word), candidate_length = strlen(candidate);
	if (length > SUGGESTION_MAX_LENGTH || candidate_length > SUGGESTION_MAX_LENGTH)
		return;
	size_t allowed = MIN(1 + length / 5, 4);
	size_t distance = edit_distance(suggestion->word, length, candidate, candidate_length);
	if (length >= 3 && strncasecmp(suggestion->word, candidate, length) == 0)
		distance = MIN(distance, allowed);
	if (distance <= allowed && (!suggestion->best || distance < suggestion->distance)) {
		suggestion->best = candidate;
		suggestion->distance = distance;
	}
}

struct error *suggestion_advise(const struct suggestion *suggestion, struct error *err)
{
	return suggestion->best ? error_advise(err, "did you mean '%s'?", suggestion->best) : err;
}

struct error *text_choose(const char *word, const char *const *choices, const char *what, int *ret)
{
	struct suggestion suggestion = { .word = word };
	AUTO_BUFFER struct buffer list = { 0 };
	for (int i = 0; choices[i]; i++) {
		if (strcasecmp(word, choices[i]) == 0) {
			*ret = i;
			return NULL;
		}
		suggestion_offer(&suggestion, choices[i]);
		buffer_printf(&list, "%s%s", i ? ", " : "", choices[i]);
	}
	struct error *err =
		suggestion_advise(&suggestion, error_usage("unknown %s '%s'", what, word));
	return error_advise(err, "the choices are: %s", buffer_text(&list));
}

struct short_text text_of_count(uint64_t count)
{
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);
	struct short_text result = { 0 };
	char *out = result.text;
	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits[i];
	}
	return result;
}

/* Three digits or so, in the largest unit that fits. The units go from large to small. */
static struct short_text text_of_quantity(uint64_t amount, const struct unit *unit)
{
	while (amount < unit->factor && unit->factor > 1)
		unit++;
	double value = (double)amount / (double)unit->factor;
	int decimals = unit->factor == 1 ? 0 : (value < 100) + (value < 10);
	struct short_text result;
	snprintf(result.text, sizeof(result.text), "%.*f %s", decimals, value, unit->suffix);
	return result;
}

struct short_text text_of_size(uint64_t bytes)
{
	static const struct unit units[] = {
		{ "GiB", BIT(30) }, { "MiB", MIB }, { "KiB", KIB }, { "B", 1 }
	};
	return text_of_quantity(bytes, units);
}

struct short_text text_of_duration(uint64_t time_ns)
{
	static const struct unit units[] = {
		{ "s", NS_PER_SECOND }, { "ms", NS_PER_MS }, { "us", 1000 }, { "ns", 1 }
	};
	return text_of_quantity(time_ns, units);
}
