#include "record/stat/event_name.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "common/base/text.h"

/* Intel's names for what the kernel lists in sysfs. */
static const char *const kernel_names[][2] = {
	{ "PERF_METRICS.RETIRING", "topdown-retiring" },
	{ "PERF_METRICS.BAD_SPECULATION", "topdown-bad-spec" },
	{ "PERF_METRICS.FRONTEND_BOUND", "topdown-fe-bound" },
	{ "PERF_METRICS.BACKEND_BOUND", "topdown-be-bound" },
	{ "PERF_METRICS.HEAVY_OPERATIONS", "topdown-heavy-ops" },
	{ "PERF_METRICS.BRANCH_MISPREDICTS", "topdown-br-mispredict" },
	{ "PERF_METRICS.FETCH_LATENCY", "topdown-fetch-lat" },
	{ "PERF_METRICS.MEMORY_BOUND", "topdown-mem-bound" },
	{ "TOPDOWN.SLOTS", "slots" },
};

/* Intel's suffixes that a number follows, as in :c1, and the terms that they stand for. */
static const char *const suffix_terms[][2] = {
	{ "c", "cmask" }, { "e", "edge" }, { "i", "inv" },
	{ "u", "umask" }, { "eq", "eq" },  { "ocr_msr_val=", "offcore_rsp" },
};

struct parts {
	struct event_name name;
	string_vector terms;
	struct arena *storage;
};

static void parts_deinit(struct parts *parts)
{
	vector_deinit(&parts->terms);
}

static struct error *add_term(struct parts *parts, const char *key, const char *value)
{
	/* An uncore PMU's counter mask has another name. */
	if (strcmp(key, "cmask") == 0 && strncasecmp(parts->name.name, "UNC_", strlen("UNC_")) == 0)
		key = "thresh";
	uint64_t number;
	const char *term = text_to_u64(value, &number)
				   ? arena_printf(parts->storage, "%s=%#" PRIx64, key, number)
				   : arena_printf(parts->storage, "%s=%s", key, value);
	TRY_ALLOC(term && vector_push(&parts->terms, term));
	return NULL;
}

static struct error *add_modifier(struct parts *parts, const char *modifier)
{
	TRY_ALLOC(parts->name.modifiers =
			  arena_printf(parts->storage, "%s%s", parts->name.modifiers, modifier));
	return NULL;
}

/* UNC_CHA_CLOCKTICKS:one_unit is counted on uncore_cha_0 alone. */
static struct error *choose_first_unit(struct parts *parts)
{
	const char *unit = strchrnul(parts->name.name, '_');
	unit += *unit != 0;
	char *pmu = arena_printf(parts->storage, "uncore_%.*s_0", (int)strcspn(unit, "_"), unit);
	TRY_ALLOC(parts->name.pmu = pmu);
	for (; *pmu; pmu++)
		*pmu = (char)tolower((unsigned char)*pmu);
	return NULL;
}

/* A suffix that is not known stays a modifier, so that the grammar refuses the event. */
static struct error *add_suffix(struct parts *parts, char *suffix)
{
	for (size_t i = 0; i < ARRAY_SIZE(suffix_terms); i++) {
		size_t length = strlen(suffix_terms[i][0]);
		if (strncasecmp(suffix, suffix_terms[i][0], length) == 0 &&
		    isdigit((unsigned char)suffix[length]))
			return add_term(parts, suffix_terms[i][1], suffix + length);
	}
	if (strcasecmp(suffix, "perf_metrics") == 0)
		return NULL;
	if (strcasecmp(suffix, "one_unit") == 0)
		return choose_first_unit(parts);
	if (strcasecmp(suffix, "SUP") == 0 || strcasecmp(suffix, "USER") == 0)
		return add_modifier(parts, strcasecmp(suffix, "SUP") == 0 ? "k" : "u");
	if (!strchr(suffix, '='))
		return add_modifier(parts, suffix);
	const char *key = strsep(&suffix, "=");
	return add_term(parts, key, suffix);
}

static bool is_flag_term(const char *term)
{
	return strcmp(term, "edge") == 0 || strcmp(term, "inv") == 0 || strcmp(term, "any") == 0;
}

/* PMU/NAME,TERMS/, PMU/TERMS/ or NAME/TERMS/. Only a vendor's name has a dot. */
static struct error *add_terms(struct parts *parts, const char *head, char *terms)
{
	if (strchr(head, '.'))
		parts->name.name = head;
	else
		parts->name.pmu = head;
	for (char *value; (value = strsep(&terms, ","));) {
		char *key = text_trim(strsep(&value, "="));
		if (value || *parts->name.name || is_flag_term(key)) {
			TRY(*key ? add_term(parts, key, value ?: "1") : NULL);
			continue;
		}
		/* perf writes cpu_core/cycles:u/. */
		parts->name.name = strsep(&key, ":");
		while (key)
			TRY(add_suffix(parts, strsep(&key, ":")));
	}
	return NULL;
}

static int compare_terms(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static void use_kernel_names(struct event_name *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(kernel_names); i++) {
		if (strcasecmp(name->name, kernel_names[i][0]) == 0)
			name->name = kernel_names[i][1];
	}
	if (strcasecmp(name->pmu, "cpu") == 0)
		name->pmu = "";
	if (!*name->pmu && strcasecmp(name->name, "TSC") == 0)
		*name = (struct event_name){ "msr", "tsc", name->terms, name->modifiers };
}

/* Linux's formulas write cpu@NAME\,cmask\=1@, and some versions of perf print that. */
static void undo_formula_escapes(char *text)
{
	char *out = text;
	for (; *text; text++) {
		if (*text != '\\')
			*out++ = (char)(*text == '@' ? '/' : *text);
	}
	*out = 0;
}

struct error *event_name_parse(const char *text, struct arena *storage, struct event_name *ret)
{
	AUTO(parts_deinit) struct parts parts = { { "", "", "", "" }, .storage = storage };
	char *rest = arena_strdup(storage, text);
	TRY_ALLOC(rest);
	undo_formula_escapes(rest);
	if (strchr(rest, '/')) {
		const char *head = strsep(&rest, "/");
		TRY(add_terms(&parts, head, strsep(&rest, "/")));
	} else {
		parts.name.name = strsep(&rest, ":");
	}
	while (rest)
		TRY(add_suffix(&parts, strsep(&rest, ":")));

	AUTO_BUFFER struct buffer terms = { 0 };
	vector_sort(&parts.terms, compare_terms);
	vector_for_each(term, &parts.terms)
		buffer_printf(&terms, "%s%s", terms.size ? "," : "", *term);
	TRY(buffer_check(&terms));
	if (terms.size)
		TRY_ALLOC(parts.name.terms = arena_copy(storage, buffer_span(&terms)));
	use_kernel_names(&parts.name);
	*ret = parts.name;
	return NULL;
}

char *event_name_spell(struct event_name name, struct arena *storage)
{
	if (!*name.pmu && !*name.terms)
		return arena_printf(storage, "%s%s%s", name.name, *name.modifiers ? ":" : "",
				    name.modifiers);
	if (!*name.pmu && strncasecmp(name.name, "UNC_", strlen("UNC_")) == 0)
		return arena_printf(storage, "%s/%s/%s", name.name, name.terms, name.modifiers);
	return arena_printf(storage, "%s/%s%s%s/%s", *name.pmu ? name.pmu : "cpu", name.name,
			    *name.name && *name.terms ? "," : "", name.terms, name.modifiers);
}

char *event_name_key(struct event_name name, struct arena *storage)
{
	if (text_starts_with(name.pmu, "uncore_"))
		name.pmu += strlen("uncore_");
	/* perf names Arm's core PMU in front of each event. */
	if (text_starts_with(name.pmu, "armv8_pmuv3"))
		name.pmu = "";
	char *key = event_name_spell(name, storage);
	for (char *letter = key; letter && *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	return key;
}
