/* From a name to the PMUs that have it, and to its encoding on each. */
#include <errno.h>
#include <strings.h>

#include "record/grammar/terms.h"
#include "record/pmu/generic.h"

/* What a name means on one PMU. */
struct meaning {
	enum {
		MEANING_NONE,
		MEANING_ALIAS,
		MEANING_GENERIC,
		MEANING_RAW,
	} kind;
	struct pmu_alias alias;
	struct generic_event generic;
	uint64_t code;
};

/* A name to look for, and the term of the spelling that it came from, if any. */
struct wanted {
	struct token name;
	const struct term *term;
};

struct error *lookup_not_found(struct error *err)
{
	if (err != error_no_memory())
		err->errnum = ENOENT;
	return err;
}

struct error *lookup_add_event(const struct lookup *lookup, struct pmu *pmu, struct event **ret)
{
	TRY(event_list_add(lookup->list, lookup->spelling->whole.text, ret));
	struct event *event = *ret;
	event->stem = lookup->spelling->stem;
	if (!pmu)
		return NULL;
	event->pmu = pmu->absent ? NULL : pmu;
	event->pmu_name = pmu->name;
	event->attr.type = pmu->type;
	event->system_wide = pmu->system_wide;
	event->has_aux = pmu_is_known_tracer(pmu);
	if (!pmu->is_core || pmu->set->core_count > 1)
		event->cpus = pmu->cpus;
	return NULL;
}

struct error *lookup_add_typed_event(const struct lookup *lookup, uint32_t type,
				     const char *pmu_name, struct event **ret)
{
	TRY(lookup_add_event(lookup, pmu_set_find(&lookup->list->pmus, pmu_name), ret));
	(*ret)->attr.type = type;
	(*ret)->pmu_name = pmu_name;
	return NULL;
}

static struct error *add_on_pmu(const struct lookup *lookup, struct pmu *pmu,
				const struct meaning *meaning, const struct term *naming_term)
{
	struct event *event;
	TRY(lookup_add_event(lookup, pmu, &event));
	struct perf_attr *attr = &event->attr;
	terms_apply_defaults(pmu, attr);
	switch (meaning->kind) {
	case MEANING_ALIAS:
		TRY(terms_apply_alias(lookup, pmu, &meaning->alias, event));
		break;
	case MEANING_GENERIC:
		attr->type = meaning->generic.type;
		attr->config = meaning->generic.config;
		if (pmu->is_core && pmu->set->core_count > 1)
			attr->config |= (uint64_t)pmu->type << 32;
		/* The config of a generic event is not laid out as the PMU's fields are. */
		return terms_apply(lookup, NULL, naming_term, event);
	case MEANING_RAW:
		attr->config = meaning->code;
		if (pmu->is_core && pmu->set->core_count == 1)
			attr->type = PERF_TYPE_RAW;
		break;
	case MEANING_NONE:
		break;
	}
	return terms_apply(lookup, pmu, naming_term, event);
}

static bool has_generic_event(const struct pmu *pmu, const struct generic_event *generic)
{
	return generic->type == PERF_TYPE_SOFTWARE ? strcmp(pmu->name, "software") == 0
						   : pmu->is_core;
}

/* Ways to look for a name on one PMU. Each leaves the kind MEANING_NONE if it finds nothing. */
typedef struct error *finder(const struct lookup *lookup, struct pmu *pmu, const char *name,
			     struct meaning *ret);

static struct error *find_in_sysfs(UNUSED const struct lookup *lookup, struct pmu *pmu,
				   const char *name, struct meaning *ret)
{
	const char *spelled = pmu_find_event_name(pmu, name);
	ret->kind = spelled ? MEANING_ALIAS : MEANING_NONE;
	return spelled ? pmu_read_alias(pmu, spelled, &ret->alias) : NULL;
}

static bool sets_a_field(const struct term_list *terms, struct pmu *pmu)
{
	for (size_t i = 0; i < terms->count; i++) {
		if (term_format(pmu, terms->items[i].key.text))
			return true;
	}
	return false;
}

static struct error *find_generic(const struct lookup *lookup, struct pmu *pmu, const char *name,
				  struct meaning *ret)
{
	struct generic_event *generic = &ret->generic;
	bool found = generic_event_find(name, generic) && has_generic_event(pmu, generic);
	ret->kind = found ? MEANING_GENERIC : MEANING_NONE;
	/* cycles/cmask=1/ needs the event's real code, since a generic one has no fields. */
	const char *coded = found && sets_a_field(&lookup->spelling->terms, pmu)
				    ? generic_event_sysfs_name(generic->type, generic->config, pmu)
				    : NULL;
	return coded ? find_in_sysfs(lookup, pmu, coded, ret) : NULL;
}

static struct error *find_raw(UNUSED const struct lookup *lookup, UNUSED struct pmu *pmu,
			      const char *name, struct meaning *ret)
{
	ret->kind = raw_code_parse(name, &ret->code) ? MEANING_RAW : MEANING_NONE;
	return NULL;
}

static struct error *find_by_resolver(const struct lookup *lookup, struct pmu *pmu,
				      const char *name, struct meaning *ret)
{
	struct event_resolver *resolver = lookup->list->resolver;
	if (resolver)
		TRY(resolver->find_alias(resolver, pmu, name, &ret->alias));
	ret->kind = ret->alias.name ? MEANING_ALIAS : MEANING_NONE;
	return NULL;
}

/* Adds the event on each PMU where `find` succeeds, unless the spelling has its events already. */
static struct error *add_where_found(const struct lookup *lookup, const pmu_vector *pmus,
				     finder *find, const struct wanted *wanted, bool *found)
{
	if (*found)
		return NULL;
	vector_for_each(pmu, pmus) {
		struct meaning meaning = { 0 };
		TRY(find(lookup, *pmu, wanted->name.text, &meaning));
		if (meaning.kind != MEANING_NONE) {
			TRY(add_on_pmu(lookup, *pmu, &meaning, wanted->term));
			*found = true;
		}
	}
	return NULL;
}

/* Offers those of `pmu`, or all if it is NULL. */
static void suggest_generic(struct suggestion *suggestion, const struct pmu *pmu,
			    struct arena *storage)
{
	struct generic_event generic;
	for (size_t position = 0; generic_event_next(&position, &generic);) {
		if (pmu && !has_generic_event(pmu, &generic))
			continue;
		/* The copy outlives the loop. */
		const char *name = arena_strdup(storage, generic.name);
		if (name)
			suggestion_offer(suggestion, name);
		if (generic.synonym)
			suggestion_offer(suggestion, generic.synonym);
	}
}

static void suggest_sysfs(struct suggestion *suggestion, const pmu_vector *pmus)
{
	vector_for_each(pmu, pmus) {
		vector_for_each(name, &(*pmu)->event_names)
			suggestion_offer(suggestion, *name);
	}
}

static struct error *unknown_on_pmu(const struct lookup *lookup, const pmu_vector *pmus,
				    struct token name)
{
	struct pmu *pmu = pmus->items[0];
	struct suggestion suggestion = { .word = name.text };
	suggest_sysfs(&suggestion, pmus);
	suggest_generic(&suggestion, pmu, &lookup->list->storage);
	TRY(pmu_load_formats(pmu));
	struct error *err = syntax_error(lookup->source, name.at, "%s has no event or term '%s'",
					 pmus->count > 1 ? pmu->family : pmu->name, name.text);
	err = terms_advise(pmu, &suggestion, err);
	return lookup_not_found(error_advise(err, "'pmrec list %s' shows its events", pmu->family));
}

static struct error *add_named(const struct lookup *lookup, const pmu_vector *pmus,
			       const struct wanted *wanted)
{
	bool found = false;
	TRY(add_where_found(lookup, pmus, find_in_sysfs, wanted, &found));
	TRY(add_where_found(lookup, pmus, find_generic, wanted, &found));
	TRY(add_where_found(lookup, pmus, find_raw, wanted, &found));
	TRY(add_where_found(lookup, pmus, find_by_resolver, wanted, &found));
	return found ? NULL : unknown_on_pmu(lookup, pmus, wanted->name);
}

/* A term names the event if it has no value and is no field, as `edge` is. */
static bool names_event(const struct term *term, const pmu_vector *pmus)
{
	if (term->value.text || term_is_common(term->key.text))
		return false;
	vector_for_each(pmu, pmus) {
		if (term_format(*pmu, term->key.text))
			return false;
	}
	return true;
}

static bool has_all_terms(struct pmu *pmu, const struct term_list *terms)
{
	for (size_t i = 0; i < terms->count; i++) {
		const char *key = terms->items[i].key.text;
		if (!term_is_common(key) && !term_format(pmu, key))
			return false;
	}
	return true;
}

/* PMU/TERMS/ */
static struct error *add_by_terms(const struct lookup *lookup, const pmu_vector *pmus)
{
	const struct spelling *spelling = lookup->spelling;
	const struct term_list *terms = &spelling->terms;
	for (const struct term *term = terms->items; term < terms->items + terms->count; term++) {
		if (!names_event(term, pmus))
			continue;
		/* hardware:cycles means what `cycles` does, even if sysfs has that name too. */
		const struct wanted wanted = { term->key, term };
		bool found = false;
		if (spelling->kind == SPELLING_PROBE)
			TRY(add_where_found(lookup, pmus, find_generic, &wanted, &found));
		return found ? NULL : add_named(lookup, pmus, &wanted);
	}
	/* Core types differ in their fields. If none has them all, the first gives the error. */
	const struct meaning none = { 0 };
	size_t before = lookup->list->events.count;
	vector_for_each(pmu, pmus) {
		if (has_all_terms(*pmu, terms))
			TRY(add_on_pmu(lookup, *pmu, &none, NULL));
	}
	return lookup->list->events.count > before
		       ? NULL
		       : add_on_pmu(lookup, pmus->items[0], &none, NULL);
}

/* PMU.EVENT */
static struct error *add_dotted(const struct lookup *lookup, bool *found)
{
	struct token name = lookup->spelling->name;
	size_t length = strcspn(name.text, ".");
	if (*found || !name.text[length])
		return NULL;
	const char *pmu_name = arena_copy(&lookup->list->storage, span_of(name.text, length));
	TRY_ALLOC(pmu_name);
	AUTO_VECTOR pmu_vector pmus = { 0 };
	TRY(pmu_set_select(&lookup->list->pmus, pmu_name, &pmus));
	*found = pmus.count > 0;
	const struct wanted wanted = { { name.text + length + 1, name.at + length + 1 }, NULL };
	return *found ? add_named(lookup, &pmus, &wanted) : NULL;
}

static struct error *add_bare_name(const struct lookup *lookup, bool *found)
{
	struct pmu_set *set = &lookup->list->pmus;
	const struct wanted wanted = { lookup->spelling->name, NULL };
	AUTO_VECTOR pmu_vector cores = { 0 };
	AUTO_VECTOR pmu_vector software = { 0 };
	TRY(pmu_set_select(set, "cpu", &cores));
	TRY(pmu_set_select(set, "software", &software));

	TRY(add_where_found(lookup, &cores, find_generic, &wanted, found));
	TRY(add_where_found(lookup, &software, find_generic, &wanted, found));
	/* "read" is a raw code too, so a code without a digit gives way to sysfs. */
	if (strpbrk(wanted.name.text, "0123456789"))
		TRY(add_where_found(lookup, &cores, find_raw, &wanted, found));
	TRY(add_where_found(lookup, &set->pmus, find_in_sysfs, &wanted, found));
	TRY(add_where_found(lookup, &cores, find_raw, &wanted, found));
	TRY(add_dotted(lookup, found));
	if (strchr(wanted.name.text, ':'))
		return NULL;
	TRY(add_where_found(lookup, &cores, find_by_resolver, &wanted, found));
	return add_where_found(lookup, &set->pmus, find_by_resolver, &wanted, found);
}

static bool is_core_name(const struct lookup *lookup, const char *name)
{
	struct meaning meaning;
	vector_for_each(pmu, &lookup->list->pmus.pmus) {
		if (pmu_find_event_name(*pmu, name))
			return true;
	}
	return generic_event_find(name, &meaning.generic) || raw_code_parse(name, &meaning.code);
}

static bool is_vendor_name(const struct lookup *lookup, const char *name)
{
	vector_for_each(pmu, &lookup->list->pmus.pmus) {
		struct meaning meaning = { 0 };
		if (!error_keep_shortage(&lookup->list->pmus.shortage,
					 find_by_resolver(lookup, *pmu, name, &meaning)) &&
		    meaning.kind != MEANING_NONE)
			return true;
	}
	return false;
}

/* In cycles:x the mistake is the modifier, although the whole looks like a tracepoint. */
static struct error *check_for_bad_modifier(const struct lookup *lookup,
					    bool (*is_name)(const struct lookup *, const char *))
{
	struct token name = lookup->spelling->name;
	size_t length = strcspn(name.text, ":");
	const char *head = arena_copy(&lookup->list->storage, span_of(name.text, length));
	TRY_ALLOC(head);
	if (!name.text[length] || !is_name(lookup, head))
		return NULL;
	struct scanner scanner = { lookup->source, name.at + length, &lookup->list->storage };
	return scan_modifiers(&scanner, &(struct modifiers){ 0 });
}

static enum event_timer timer_named(const char *name)
{
	static const char *const names[] = { [TIMER_DURATION] = "duration_time",
					     [TIMER_USER] = "user_time",
					     [TIMER_SYSTEM] = "system_time" };
	for (size_t timer = TIMER_DURATION; timer < ARRAY_SIZE(names); timer++) {
		if (strcmp(name, names[timer]) == 0)
			return timer;
	}
	return TIMER_NONE;
}

static struct error *add_timer(const struct lookup *lookup, enum event_timer timer)
{
	struct event *event;
	TRY(lookup_add_typed_event(lookup, PERF_TYPE_SOFTWARE, "software", &event));
	event->attr.config = PERF_COUNT_SW_DUMMY;
	/* Any user may open this. */
	event->attr.exclude_kernel = event->attr.exclude_hv = 1;
	event->timer = timer;
	event->unit = "ns";
	return terms_apply(lookup, NULL, NULL, event);
}

static struct error *unknown_name(const struct lookup *lookup)
{
	struct event_list *list = lookup->list;
	const struct spelling *spelling = lookup->spelling;
	struct suggestion suggestion = { .word = spelling->name.text };
	for (size_t i = 0; spelling->has_terms && i < list->pmus.pmus.count; i++)
		suggestion_offer(&suggestion, list->pmus.pmus.items[i]->family);
	suggest_generic(&suggestion, NULL, &list->storage);
	suggest_sysfs(&suggestion, &list->pmus.pmus);

	struct error *err =
		syntax_error(lookup->source, spelling->name.at, "unknown %s '%s'",
			     spelling->has_terms ? "PMU or event" : "event", spelling->name.text);
	if (timer_named(spelling->name.text))
		return lookup_not_found(error_advise(
			err, "this is a time that only 'pmrec stat -e' works out; in a formula "
			     "the elapsed time is 'seconds'"));
	if (list->resolver)
		err = list->resolver->advise(list->resolver, &suggestion, err);
	err = suggestion_advise(&suggestion, err);
	bool may_be_core_event = !spelling->has_terms && !strchr(spelling->name.text, ':');
	if (list->pmus.core_count == 0 && may_be_core_event && !suggestion.best)
		err = error_advise(err,
				   "this machine has no core PMU, so it lacks the CPU's events");
	vector_for_each(problem, &list->pmus.problems)
		err = error_advise(err, "%s", *problem);
	return lookup_not_found(error_advise(err, "'pmrec list' shows this machine's events"));
}

static struct error *add_by_resolver(const struct lookup *lookup)
{
	struct event_list *list = lookup->list;
	size_t before = list->events.count;
	if (list->resolver)
		TRY(list->resolver->add_events(list->resolver, lookup));
	if (list->events.count > before)
		return NULL;
	/* Only now, since libpfm4 has modifiers of its own for the same names. */
	TRY(check_for_bad_modifier(lookup, is_vendor_name));
	return unknown_name(lookup);
}

struct error *lookup_spelling(const struct lookup *lookup)
{
	const struct spelling *spelling = lookup->spelling;
	TRY(pmu_set_load(&lookup->list->pmus));
	if (spelling->kind == SPELLING_BREAKPOINT)
		return lookup_breakpoint(lookup);
	if (spelling->kind == SPELLING_UPROBE || spelling->kind == SPELLING_URETPROBE)
		return add_by_resolver(lookup);
	if (lookup->list->takes_timers && timer_named(spelling->name.text))
		return add_timer(lookup, timer_named(spelling->name.text));

	if (spelling->has_terms) {
		if (strcmp(spelling->name.text, ENCODED_PMU) == 0)
			return lookup_encoded(lookup);
		AUTO_VECTOR pmu_vector pmus = { 0 };
		TRY(pmu_set_select(&lookup->list->pmus, spelling->name.text, &pmus));
		if (pmus.count)
			return add_by_terms(lookup, &pmus);
	}
	TRY(check_for_bad_modifier(lookup, is_core_name));
	bool found = false;
	TRY(add_bare_name(lookup, &found));
	return found ? NULL : add_by_resolver(lookup);
}
