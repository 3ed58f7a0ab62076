#include "record/grammar/terms.h"

#include <inttypes.h>
#include <limits.h>
#include <strings.h>

#define SINK_MARK '@'

enum common_term {
	/* The first five are numbered as the config words are. */
	TERM_NAME = CONFIG_WORDS,
	TERM_PERIOD,
	TERM_FREQ,
	TERM_RATIO,
	TERM_AUX_OUTPUT,
	TERM_AUX_ACTION,
	TERM_AUX_SAMPLE_SIZE,
	TERM_NONE,
};

static const char *const common_terms[] = {
	"config", "config1", "config2",	      "config3",    "config4",	  "name",
	"period", "freq",    "ratio-to-prev", "aux-output", "aux-action", "aux-sample-size",
};

/* What a list of terms is being applied to. `pmu` is NULL if format terms do not apply. */
struct term_target {
	const char *source;
	struct pmu *pmu;
	struct event *event;
};

static enum common_term find_common_term(const char *key)
{
	enum common_term term = 0;
	while (term < TERM_NONE && strcasecmp(key, common_terms[term]) != 0)
		term++;
	return term;
}

bool term_is_common(const char *key)
{
	return find_common_term(key) != TERM_NONE;
}

struct error *term_number(const char *source, const struct term *term, uint64_t *ret)
{
	*ret = 1;
	if (!term->value.text || text_to_u64(term->value.text, ret))
		return NULL;
	return error_advise(syntax_error(source, term->value.at, "'%s' is not a number for %s",
					 term->value.text, term->key.text),
			    "write up to 64 bits in decimal, or in hexadecimal after 0x");
}

static struct error *number_in_range(const char *source, const struct term *term, uint64_t limit,
				     uint64_t *ret)
{
	/* bpftrace writes periods as 1e6. */
	double real;
	if (!text_to_u64(term->value.text, ret) && text_to_double(term->value.text, &real) &&
	    real >= 0 && real < 0x1p53 && real == (double)(uint64_t)real)
		*ret = (uint64_t)real;
	else
		TRY(term_number(source, term, ret));
	if (*ret == 0 || *ret > limit)
		return syntax_error(source, term->value.at, "%s must be from 1 to %" PRIu64,
				    term->key.text, limit);
	return NULL;
}

static struct error *apply_rate(const struct term_target *target, const struct term *term,
				bool frequency)
{
	struct event *event = target->event;
	if (event->rate == EVENT_RATE_OWN)
		return syntax_error(target->source, term->key.at,
				    "an event has either a period or a frequency");
	event->rate = EVENT_RATE_OWN;
	event->attr.freq = frequency;
	return number_in_range(target->source, term, INT64_MAX, &event->attr.sample_period);
}

static struct error *apply_aux_action(const struct term_target *target, const struct term *term)
{
	struct perf_attr *attr = &target->event->attr;
	attr->aux_start_paused = strcasecmp(term->value.text, "start-paused") == 0;
	attr->aux_pause = strcasecmp(term->value.text, "pause") == 0;
	attr->aux_resume = strcasecmp(term->value.text, "resume") == 0;
	if (attr->aux_start_paused || attr->aux_pause || attr->aux_resume)
		return NULL;
	return syntax_error(target->source, term->value.at,
			    "aux-action must be start-paused, pause or resume");
}

static struct error *apply_common(const struct term_target *target, const struct term *term,
				  enum common_term which)
{
	struct event *event = target->event;
	uint64_t value;
	if (!term->value.text && which != TERM_AUX_OUTPUT)
		return syntax_error(target->source, term->key.at + strlen(term->key.text),
				    "%s needs a value", term->key.text);
	switch (which) {
	case TERM_NAME:
		event->typed = term->value.text;
		event->stem = NULL;
		return NULL;
	case TERM_PERIOD:
	case TERM_FREQ:
		return apply_rate(target, term, which == TERM_FREQ);
	case TERM_RATIO:
		if (text_to_double(term->value.text, &event->ratio_to_previous) &&
		    event->ratio_to_previous > 0)
			return NULL;
		return syntax_error(target->source, term->value.at,
				    "ratio-to-prev must be a number above 0");
	case TERM_AUX_OUTPUT:
		TRY(term_number(target->source, term, &value));
		event->attr.aux_output = value != 0;
		return NULL;
	case TERM_AUX_ACTION:
		return apply_aux_action(target, term);
	case TERM_AUX_SAMPLE_SIZE:
		/* A sample record's size has 16 bits, and its other fields need room too. */
		TRY(number_in_range(target->source, term, 60 * KIB, &value));
		event->attr.aux_sample_size = (uint32_t)value;
		return NULL;
	default:
		event->config_from_terms |= which == 0 ? UINT64_MAX : 0;
		return term_number(target->source, term, attr_config_word(&event->attr, which));
	}
}

struct error *terms_advise(struct pmu *pmu, struct suggestion *suggestion, struct error *err)
{
	AUTO_BUFFER struct buffer formats = { 0 };
	for (size_t i = 0; pmu && i < pmu->formats.count; i++) {
		suggestion_offer(suggestion, pmu->formats.items[i].name);
		buffer_printf(&formats, " %s", pmu->formats.items[i].name);
	}
	AUTO_BUFFER struct buffer common = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(common_terms); i++) {
		suggestion_offer(suggestion, common_terms[i]);
		buffer_printf(&common, " %s", common_terms[i]);
	}
	err = suggestion_advise(suggestion, err);
	if (pmu && pmu->absent && pmu->is_core)
		err = error_advise(err, "this machine has no core PMU, so it has no events and "
					"only the architecture's terms");
	if (formats.size)
		err = error_advise(err, "%s has the terms:%s", pmu->name, buffer_text(&formats));
	return error_advise(err, "every event takes:%s", buffer_text(&common));
}

const struct pmu_format *term_format(struct pmu *pmu, const char *key)
{
	return pmu_find_format(pmu, *key == SINK_MARK ? "sinkid" : key);
}

/* @NAME chooses where CoreSight's data goes. The kernel takes the number that sysfs has for it. */
static struct error *apply_sink(const struct term_target *target, const struct term *term,
				const struct pmu_format *format)
{
	AUTO_VECTOR string_vector sinks = { 0 };
	AUTO_BUFFER struct buffer names = { 0 };
	TRY(pmu_list_folder(target->pmu, "sinks", &sinks));
	vector_for_each(sink, &sinks) {
		char path[sizeof("sinks/") + NAME_MAX];
		snprintf(path, sizeof(path), "sinks/%s", *sink);
		if (strcmp(*sink, term->key.text + 1) == 0 &&
		    pmu_format_set(format, pmu_read_number(target->pmu, path, 16, 0),
				   &target->event->attr))
			return NULL;
		buffer_printf(&names, " @%s", *sink);
	}
	return error_advise(syntax_error(target->source, term->key.at, "%s has no sink '%s'",
					 target->pmu->name, term->key.text + 1),
			    "leave it out for the best one%s%s", names.size ? ", or choose:" : "",
			    buffer_text(&names));
}

static struct error *apply_term(const struct term_target *target, const struct term *term)
{
	enum common_term common = find_common_term(term->key.text);
	if (common != TERM_NONE)
		return apply_common(target, term, common);

	struct pmu *pmu = target->pmu;
	const struct pmu_format *format = pmu ? term_format(pmu, term->key.text) : NULL;
	if (format && *term->key.text == SINK_MARK)
		return apply_sink(target, term, format);
	if (!format) {
		struct error *err = syntax_error(target->source, term->key.at, "unknown term '%s'",
						 term->key.text);
		return lookup_not_found(
			terms_advise(pmu, &(struct suggestion){ .word = term->key.text }, err));
	}
	uint64_t value;
	TRY(term_number(target->source, term, &value));
	target->event->config_from_terms |= format->word == 0 ? format->mask : 0;
	if (pmu_format_set(format, value, &target->event->attr))
		return NULL;
	uint64_t limit = pmu_format_limit(format);
	return syntax_error(target->source, term->value.at,
			    "%s does not fit in %s, which has %d bits on %s: the largest value is "
			    "%#" PRIx64 " (%" PRIu64 ")",
			    term->value.text, format->name, __builtin_popcountll(limit), pmu->name,
			    limit, limit);
}

static const struct term *find_term(const struct term_list *terms, const char *key)
{
	for (size_t i = 0; i < terms->count; i++) {
		if (strcasecmp(terms->items[i].key.text, key) == 0)
			return &terms->items[i];
	}
	return NULL;
}

struct error *terms_apply(const struct lookup *lookup, struct pmu *pmu, const struct term *skipped,
			  struct event *event)
{
	const struct term_target target = { lookup->source, pmu, event };
	const struct term_list *terms = &lookup->spelling->terms;
	for (const struct term *term = terms->items; term < terms->items + terms->count; term++) {
		if (term == skipped)
			continue;
		const struct term *first = find_term(terms, term->key.text);
		if (first != term && first != skipped)
			return syntax_error(lookup->source, term->key.at, "%s is given twice",
					    term->key.text);
		TRY(apply_term(&target, term));
	}
	return NULL;
}

static bool is_parameter(const struct term *term)
{
	return term->value.text && strcmp(term->value.text, "?") == 0;
}

/* Leaves the alias's terms in `ret`, for the caller to look for parameters. */
static struct error *encode_alias(struct pmu *pmu, const struct pmu_alias *alias,
				  struct event *event, struct term_list *ret)
{
	struct scanner scanner = { alias->terms, alias->terms, &pmu->set->storage };
	const struct term_target target = { alias->terms, pmu, event };
	struct error *err = scan_terms(&scanner, "", ret);
	for (size_t i = 0; !err && i < ret->count; i++) {
		/* A period that comes with a name is only its author's advice. */
		const struct term *term = &ret->items[i];
		if (!is_parameter(term) && find_common_term(term->key.text) != TERM_PERIOD)
			err = apply_term(&target, term);
	}
	if (!err || error_is_shortage(err))
		return err;
	AUTO_DESTROY(error) struct error *cause = err;
	return error_new("%s/%s/ is defined as '%.200s', which cannot be encoded: %.*s", pmu->name,
			 alias->name, alias->terms, (int)strcspn(cause->message, "\n"),
			 cause->message);
}

struct error *terms_check_alias(struct pmu *pmu, const struct pmu_alias *alias)
{
	struct term_list terms = { 0 };
	return encode_alias(pmu, alias, &(struct event){ 0 }, &terms);
}

struct error *terms_apply_alias(const struct lookup *lookup, struct pmu *pmu,
				const struct pmu_alias *alias, struct event *event)
{
	struct term_list terms = { 0 };
	TRY(encode_alias(pmu, alias, event, &terms));
	event->scale = alias->scale;
	event->unit = alias->unit;
	event->per_package = alias->per_package;
	event->snapshot = alias->snapshot;

	const struct spelling *spelling = lookup->spelling;
	AUTO_BUFFER struct buffer example = { 0 };
	const char *missing = NULL;
	for (const struct term *term = terms.items; term < terms.items + terms.count; term++) {
		if (!is_parameter(term))
			continue;
		buffer_printf(&example, ",%s=N", term->key.text);
		if (!missing && !find_term(&spelling->terms, term->key.text))
			missing = term->key.text;
	}
	if (!missing)
		return NULL;
	const char *end = spelling->whole.at + strlen(spelling->whole.text);
	const char *slash = memrchr(spelling->whole.at, '/', end - spelling->whole.at);
	return error_advise(syntax_error(lookup->source, slash ? slash : end,
					 "%s needs a value for its parameter '%s'", alias->name,
					 missing),
			    "write %s/%s%s/", pmu->name, alias->name, buffer_text(&example));
}

static void set_if_present(struct pmu *pmu, const char *name, uint64_t value,
			   struct perf_attr *attr)
{
	const struct pmu_format *format = pmu_find_format(pmu, name);
	if (format)
		pmu_format_set(format, value, attr);
}

/* The capability is a mask of the valid values. Takes the nearest to 3, preferring lower ones. */
static void set_trace_period(struct pmu *pmu, const char *name, const char *capability,
			     struct perf_attr *attr)
{
	uint64_t valid = pmu_read_number(pmu, capability, 16, 0);
	if (valid & 0xf)
		set_if_present(pmu, name, 63 - __builtin_clzll(valid & 0xf), attr);
	else if (valid)
		set_if_present(pmu, name, __builtin_ctzll(valid), attr);
}

void terms_apply_defaults(struct pmu *pmu, struct perf_attr *attr)
{
	/* Buffers are per CPU, so only timestamps tell a decoder which thread a record is of. */
	if (strcmp(pmu->family, "arm_spe") == 0)
		set_if_present(pmu, "ts_enable", 1, attr);
	if (strcmp(pmu->name, "cs_etm") == 0) {
		set_if_present(pmu, "timestamp", 1, attr);
		set_if_present(pmu, "contextid", 1, attr);
	}
	if (strcmp(pmu->name, "intel_pt") != 0)
		return;
	set_if_present(pmu, "tsc", 1, attr);
	if (pmu_find_format(pmu, "pt")) {
		set_if_present(pmu, "pt", 1, attr);
		set_if_present(pmu, "branch", 1, attr);
	}
	if (pmu_read_number(pmu, "caps/mtc", 16, 0)) {
		set_if_present(pmu, "mtc", 1, attr);
		set_trace_period(pmu, "mtc_period", "caps/mtc_periods", attr);
	}
	if (pmu_read_number(pmu, "caps/psb_cyc", 16, 0))
		set_trace_period(pmu, "psb_period", "caps/psb_periods", attr);
}
