/* The resolver that pmrec's commands use: vendor JSON, tracepoints, uprobes and libpfm4. */
#include <errno.h>
#include <strings.h>

#include "record/grammar/terms.h"
#include "record/names/pfm.h"
#include "record/names/tracepoint.h"
#include "record/names/uprobe.h"
#include "record/names/vendor.h"

/* Each source is loaded when a name first gets as far as it. */
struct names {
	struct event_resolver resolver;
	struct vendor_table vendor;
	bool vendor_loaded;
	struct pfm *pfm;
	bool pfm_loaded;
	/* What libpfm4 had against the latest name, if it knew a part of it. */
	struct error *pfm_objection;
	struct arena storage;
};

static struct names *names_of(struct event_resolver *resolver)
{
	return (struct names *)resolver;
}

static struct error *find_alias(struct event_resolver *resolver, struct pmu *pmu, const char *name,
				struct pmu_alias *ret)
{
	struct names *names = names_of(resolver);
	if (!names->vendor_loaded) {
		names->vendor_loaded = true;
		TRY(vendor_table_load(&names->vendor));
	}
	vector_for_each(event, &names->vendor.events) {
		if (strcasecmp(event->alias.name, name) == 0 && vendor_event_is_for(event, pmu)) {
			*ret = event->alias;
			break;
		}
	}
	return NULL;
}

static struct error *add_encoding(const struct lookup *lookup, const struct pfm_encoding *encoding)
{
	const struct perf_attr attr = {
		.type = encoding->type,
		.size = sizeof(attr),
		.config = encoding->config,
		.config1 = encoding->config1,
		.config2 = encoding->config2,
		.exclude_user = encoding->exclude_user,
		.exclude_kernel = encoding->exclude_kernel,
	};
	struct pmu *pmu = pmu_set_find_for_attr(&lookup->list->pmus, &attr);
	struct event *event;
	TRY(lookup_add_event(lookup, pmu, &event));
	if (!pmu)
		event->pmu_name = "cpu";
	event->attr = attr;
	event->has_privilege_modifier = attr.exclude_user || attr.exclude_kernel;
	return terms_apply(lookup, pmu, NULL, event);
}

static bool are_same_event(const struct pfm_encoding *a, const struct pfm_encoding *b)
{
	return a->type == b->type && a->config == b->config && a->config1 == b->config1 &&
	       a->config2 == b->config2;
}

/*
 * Whether libpfm4 reads `suffix` as a part of the event's name. A modifier that it shares with
 * pmrec, such as :u, leaves the event alone and takes a value. A unit mask takes none.
 */
static struct error *is_part_of_name(struct names *names, const char *name, struct span suffix,
				     bool *ret)
{
	char *longer = arena_printf(&names->storage, "%s%.*s", name, (int)suffix.size, suffix.data);
	char *valued = longer ? arena_printf(&names->storage, "%s=1", longer) : NULL;
	TRY_ALLOC(valued);
	struct pfm_encoding with, without;
	*ret = TRY_OPTIONAL(pfm_encode(names->pfm, longer, &with)) &&
	       (!TRY_OPTIONAL(pfm_encode(names->pfm, name, &without)) ||
		!are_same_event(&with, &without) ||
		!TRY_OPTIONAL(pfm_encode(names->pfm, valued, &with)));
	return NULL;
}

/*
 * libpfm4 writes unit masks and its own modifiers after colons, in any letter case, so pmrec's
 * modifiers can spell one: L2_LINES_IN:S. Each field is tried after all that precedes it, and
 * after the bare event too, which finds a unit mask that libpfm4 would not combine with the others.
 */
static struct error *refuse_ambiguity(struct names *names, const struct spelling *spelling)
{
	const char *name = spelling->name.text;
	if (spelling->has_terms)
		return NULL;
	const char *after_pmu = strstr(name, "::") ? strstr(name, "::") + 2 : name;
	const char *bare =
		arena_copy(&names->storage, span_of(name, strchrnul(after_pmu, ':') - name));
	TRY_ALLOC(bare);
	const char *modifiers = spelling->name.at + strlen(name);
	const char *end = spelling->whole.at + strlen(spelling->whole.text);
	for (const char *field = modifiers, *next; field < end; field = next) {
		next = memchr(field + 1, ':', end - field - 1) ?: end;
		bool alone, together;
		TRY(is_part_of_name(names, bare, span_of(field, next - field), &alone));
		TRY(is_part_of_name(names, name, span_of(modifiers, next - modifiers), &together));
		int length = (int)(next - field - 1);
		if (length && (alone || together))
			return error_usage(
				"%s: '%.*s' is a part of the event to libpfm4, and a modifier to "
				"pmrec\nwrite %s.%.*s for the first, or {%s}:%.*s for the second",
				spelling->whole.text, length, field + 1, name, length, field + 1,
				name, length, field + 1);
	}
	return NULL;
}

static struct error *add_from_pfm(struct names *names, const struct lookup *lookup)
{
	if (!names->pfm_loaded)
		TRY(pfm_create(&names->pfm));
	names->pfm_loaded = true;
	if (!names->pfm)
		return NULL;
	struct pfm_encoding encoding;
	AUTO_DESTROY(error)
	struct error *err = pfm_encode(names->pfm, lookup->spelling->name.text, &encoding);
	if (error_is_shortage(err))
		return take_ptr(&err);
	if (!err && lookup->spelling->modifiers.exclusive)
		return error_usage("%s: 'e' means edge to libpfm4 and exclusive to pmrec\n"
				   "write :e=1 for edge, or {EVENT}:e for exclusive",
				   lookup->spelling->whole.text);
	TRY(refuse_ambiguity(names, lookup->spelling));
	if (!err)
		return add_encoding(lookup, &encoding);
	if (err->errnum != ENOENT)
		names->pfm_objection = take_ptr(&err);
	return NULL;
}

static struct error *add_events(struct event_resolver *resolver, const struct lookup *lookup)
{
	struct names *names = names_of(resolver);
	const struct spelling *spelling = lookup->spelling;
	if (spelling->kind == SPELLING_UPROBE || spelling->kind == SPELLING_URETPROBE)
		return lookup_uprobes(lookup);

	error_destroy(take_ptr(&names->pfm_objection));
	size_t before = lookup->list->events.count;
	const char *folder;
	if (is_tracepoint_name(spelling->name.text) &&
	    TRY_OPTIONAL(tracefs_find(&names->storage, &folder)))
		TRY(lookup_tracepoints(lookup, folder));
	return lookup->list->events.count > before ? NULL : add_from_pfm(names, lookup);
}

static struct error *advise_on_tracepoint(struct names *names, struct suggestion *suggestion,
					  struct error *err)
{
	const char *folder;
	AUTO_DESTROY(error) struct error *obstacle = tracefs_find(&names->storage, &folder);
	if (obstacle)
		return error_advise(err, "tracepoints cannot be looked up: %s", obstacle->message);
	AUTO_VECTOR tracepoint_vector all = { 0 };
	error_discard(tracepoints_match(folder, "*:*", &names->storage, &all));
	vector_for_each(tracepoint, &all)
		suggestion_offer(suggestion, tracepoint->name);
	return err;
}

static struct error *advise(struct event_resolver *resolver, struct suggestion *suggestion,
			    struct error *err)
{
	struct names *names = names_of(resolver);
	if (names->pfm_objection)
		err = error_advise(err, "%s", names->pfm_objection->message);
	else if (is_tracepoint_name(suggestion->word))
		return advise_on_tracepoint(names, suggestion, err);

	vector_for_each(event, &names->vendor.events) {
		if (strcasecmp(event->alias.name, suggestion->word) == 0)
			return error_advise(
				err, "it is an event of the PMU %s, which this machine lacks",
				event->unit);
	}
	vector_for_each(event, &names->vendor.events)
		suggestion_offer(suggestion, event->alias.name);
	if (names->vendor.problems.count)
		err = error_advise(err, "%s", names->vendor.problems.items[0]);
	if (!names->vendor.folder && !suggestion->best && strpbrk(suggestion->word, "._"))
		err = error_advise(err, "for a vendor's names, set PMREC_EVENTS_DIR to its event "
					"JSON: see 'man pmrec-list'");
	return err;
}

static void destroy(struct event_resolver *resolver)
{
	struct names *names = names_of(resolver);
	vendor_table_deinit(&names->vendor);
	pfm_destroy(names->pfm);
	error_destroy(names->pfm_objection);
	arena_deinit(&names->storage);
	free(names);
}

struct error *event_list_parse(struct event_list *list, const char *text)
{
	if (!list->resolver) {
		struct names *names = calloc(1, sizeof(*names));
		TRY_ALLOC(names);
		names->resolver =
			(struct event_resolver){ find_alias, add_events, advise, destroy };
		list->resolver = &names->resolver;
	}
	return event_list_parse_core(list, text);
}
