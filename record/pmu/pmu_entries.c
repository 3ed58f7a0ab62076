/* A PMU's format and events folders. */
#include <limits.h>
#include <locale.h>
#include <math.h>
#include <strings.h>

#include "common/base/text.h"
#include "record/pmu/pmu.h"

uint64_t *attr_config_word(struct perf_attr *attr, unsigned int word)
{
	uint64_t *words[CONFIG_WORDS] = { &attr->config, &attr->config1, &attr->config2,
					  &attr->config3, &attr->config4 };
	return words[word];
}

struct error *pmu_format_parse(const char *text, struct pmu_format *ret)
{
	const char *bits = text_starts_with(text, "config") ? text + strlen("config") : "";
	ret->word = *bits >= '1' && *bits < '0' + CONFIG_WORDS ? (unsigned int)(*bits++ - '0') : 0;
	AUTO_VECTOR u32_vector positions = { 0 };
	if (*bits != ':' || !TRY_OPTIONAL(text_to_ranges(bits + 1, 63, &positions)) ||
	    positions.count == 0)
		return error_new("'%.80s' is not a field such as config:0-7", text);
	ret->mask = 0;
	vector_for_each(position, &positions)
		ret->mask |= BIT(*position);
	return NULL;
}

uint64_t pmu_format_limit(const struct pmu_format *format)
{
	int width = __builtin_popcountll(format->mask);
	return width == 64 ? UINT64_MAX : BIT(width) - 1;
}

bool pmu_format_set(const struct pmu_format *format, uint64_t value, struct perf_attr *attr)
{
	if (value > pmu_format_limit(format))
		return false;
	uint64_t *word = attr_config_word(attr, format->word);
	*word &= ~format->mask;
	for (uint64_t rest = format->mask; rest; rest &= rest - 1, value >>= 1)
		*word |= (value & 1) << __builtin_ctzll(rest);
	return true;
}

uint64_t pmu_format_get(const struct pmu_format *format, const struct perf_attr *attr)
{
	uint64_t word = *attr_config_word((struct perf_attr *)attr, format->word);
	uint64_t value = 0;
	unsigned int position = 0;
	for (uint64_t rest = format->mask; rest; rest &= rest - 1)
		value |= (word >> __builtin_ctzll(rest) & 1) << position++;
	return value;
}

static const char *read_entry(struct pmu *pmu, const char *folder, const char *name,
			      const char *suffix)
{
	char path[NAME_MAX + 32];
	snprintf(path, sizeof(path), "%s/%s%s", folder, name, suffix);
	return pmu_read_file(pmu, path);
}

struct error *pmu_load_formats(struct pmu *pmu)
{
	if (pmu->formats_loaded)
		return NULL;
	pmu->formats_loaded = true;
	AUTO_VECTOR string_vector names = { 0 };
	TRY(pmu_list_folder(pmu, "format", &names));
	vector_for_each(name, &names) {
		struct pmu_format format = { .name = *name };
		const char *text = read_entry(pmu, "format", *name, "");
		struct error *err = pmu_format_parse(text ? text : "", &format);
		if (err)
			pmu_set_note_problem(pmu->set, error_wrap(err, "skipped %s/format/%s",
								  pmu->name, *name));
		else
			TRY_ALLOC(vector_push(&pmu->formats, format));
	}
	return NULL;
}

const struct pmu_format *pmu_find_format(struct pmu *pmu, const char *name)
{
	error_keep_shortage(&pmu->set->shortage, pmu_load_formats(pmu));
	vector_for_each(format, &pmu->formats) {
		if (strcasecmp(format->name, name) == 0)
			return format;
	}
	return NULL;
}

static bool is_companion(const char *name)
{
	return text_ends_with(name, ".scale") || text_ends_with(name, ".unit") ||
	       text_ends_with(name, ".per-pkg") || text_ends_with(name, ".snapshot");
}

struct error *pmu_load_event_names(struct pmu *pmu)
{
	if (pmu->event_names_loaded)
		return NULL;
	pmu->event_names_loaded = true;
	AUTO_VECTOR string_vector names = { 0 };
	TRY(pmu_list_folder(pmu, "events", &names));
	vector_for_each(name, &names) {
		if (!is_companion(*name))
			TRY_ALLOC(vector_push(&pmu->event_names, *name));
	}
	return NULL;
}

const char *pmu_find_event_name(struct pmu *pmu, const char *name)
{
	error_keep_shortage(&pmu->set->shortage, pmu_load_event_names(pmu));
	vector_for_each(candidate, &pmu->event_names) {
		if (strcasecmp(*candidate, name) == 0)
			return *candidate;
	}
	return NULL;
}

/* A program that uses the region library may have chosen a locale with a decimal comma. */
static bool parse_scale(const char *text, double *ret)
{
	locale_t plain = newlocale(LC_NUMERIC_MASK, "C", NULL);
	if (!plain)
		return false;
	char *end;
	*ret = strtod_l(text, &end, plain);
	freelocale(plain);
	return end != text && *end == 0 && isfinite(*ret) && *ret > 0;
}

static bool read_flag(struct pmu *pmu, const char *name, const char *suffix)
{
	const char *text = read_entry(pmu, "events", name, suffix);
	return text && strcmp(text, "0") != 0;
}

struct error *pmu_read_alias(struct pmu *pmu, const char *name, struct pmu_alias *ret)
{
	const char *unit = read_entry(pmu, "events", name, ".unit");
	*ret = (struct pmu_alias){
		.name = name,
		.terms = read_entry(pmu, "events", name, ""),
		.unit = unit ? unit : "",
		.scale = 1,
		.per_package = read_flag(pmu, name, ".per-pkg"),
		.snapshot = read_flag(pmu, name, ".snapshot"),
	};
	if (!ret->terms || !*ret->terms)
		return error_new("%s/events/%s is empty or cannot be read", pmu->name, name);
	const char *scale = read_entry(pmu, "events", name, ".scale");
	if (scale && !parse_scale(scale, &ret->scale))
		return error_new("%s/events/%s.scale is not a positive number", pmu->name, name);
	return NULL;
}
