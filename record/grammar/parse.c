/* Lists and groups of spellings, and what their modifiers do. */
#include <strings.h>

#include "record/grammar/group.h"
#include "record/grammar/resolver.h"

/* Adds to what earlier modifiers allowed, so that {a:k,b}:u counts `a` in both modes. */
static void apply_modifiers(const struct modifiers *modifiers, struct event *event)
{
	struct perf_attr *attr = &event->attr;
	if (modifiers->user || modifiers->kernel || modifiers->hypervisor) {
		if (!event->has_privilege_modifier)
			attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = 1;
		event->has_privilege_modifier = true;
		attr->exclude_user &= !modifiers->user;
		attr->exclude_kernel &= !modifiers->kernel;
		attr->exclude_hv &= !modifiers->hypervisor;
	}
	if (modifiers->guest || modifiers->host) {
		if (!event->has_guest_modifier)
			attr->exclude_guest = attr->exclude_host = 1;
		event->has_guest_modifier = true;
		attr->exclude_guest &= !modifiers->guest;
		attr->exclude_host &= !modifiers->host;
	}
	attr->exclude_idle |= modifiers->non_idle;
	attr->pinned |= modifiers->pinned;
	attr->exclusive |= modifiers->exclusive;
	attr->precise_ip = MIN(attr->precise_ip + modifiers->precise, 3);
	event->precise_max |= modifiers->precise_max;
	event->sample_read |= modifiers->sample_read;
	event->weak_group |= modifiers->weak;
}

/* Whether two events of one spelling are the same measurement on different hardware. */
static bool are_parts_of_one_total(const struct event *a, const struct event *b)
{
	if (!a->pmu || !b->pmu || a->pmu == b->pmu)
		return false;
	return (a->pmu->is_core && b->pmu->is_core) || strcmp(a->pmu->family, b->pmu->family) == 0;
}

/* "cycles" and "cpu/cycles/" both become "cpu_atom/cycles/". */
static const char *stem_on_pmu(const struct lookup *lookup, const char *pmu_name)
{
	struct arena *storage = &lookup->list->storage;
	const struct spelling *spelling = lookup->spelling;
	const char *name = spelling->name.text;
	const char *terms = strchr(spelling->stem, '/');
	size_t prefix = strcspn(name, ".");

	AUTO_VECTOR pmu_vector named = { 0 };
	const char *head = arena_copy(storage, span_of(name, prefix));
	if (!head || error_discard(pmu_set_select(&lookup->list->pmus, head, &named)))
		return NULL;
	if (named.count && !name[prefix] && terms)
		return arena_printf(storage, "%s%s", pmu_name, terms);
	if (named.count && name[prefix])
		name += prefix + 1;
	return arena_printf(storage, "%s/%s%s%s", pmu_name, name, terms ? "," : "/",
			    terms ? terms + 1 : "");
}

static struct error *name_instance(const struct lookup *lookup, bool mixed, struct event *event)
{
	struct event_list *list = lookup->list;
	if (!event->stem) {
		event->name = arena_printf(&list->storage, "%s/%s/", event->pmu_name, event->typed);
		TRY_ALLOC(event->name);
		return NULL;
	}
	/* A name that unrelated PMUs share gives a total for each family. */
	if (mixed) {
		TRY_ALLOC(event->stem = stem_on_pmu(lookup, event->pmu->family));
		TRY(event_rename(list, event));
		event->typed = event->name;
	}
	TRY_ALLOC(event->stem = stem_on_pmu(lookup, event->pmu_name));
	return event_rename(list, event);
}

/* A profile of one core type must not pass for the whole program's. */
static bool hides_its_core_type(const struct event *event)
{
	return event->pmu && event->pmu->is_core && event->cpus.count && event->stem &&
	       strncasecmp(event->stem, event->pmu_name, strlen(event->pmu_name)) != 0;
}

static struct error *name_events(const struct lookup *lookup, size_t first)
{
	struct event_list *list = lookup->list;
	struct event **events = list->events.items + first;
	size_t count = list->events.count - first;
	list->spelling_count = events[0]->spelling + 1;
	for (size_t i = 1; i < count; i++) {
		list->spelling_count += !are_parts_of_one_total(events[i - 1], events[i]);
		events[i]->spelling = list->spelling_count - 1;
	}
	bool mixed = events[0]->spelling != events[count - 1]->spelling;
	for (size_t i = 0; i < count; i++) {
		struct event *event = events[i];
		event->name = event->typed;
		if (event->stem && event->stem != lookup->spelling->stem) {
			/* The resolver has named one match of a glob. */
			TRY(event_rename(list, event));
			event->typed = event->name;
		} else if (count > 1 ? event->pmu && !event->tracepoint_format
				     : hides_its_core_type(event)) {
			TRY(name_instance(lookup, mixed, event));
		}
	}
	return NULL;
}

static struct error *parse_event(struct event_list *list, struct scanner *scanner)
{
	struct spelling spelling;
	scanner_skip_space(scanner);
	TRY(scan_spelling(scanner, &spelling));
	scanner_skip_space(scanner);

	const struct lookup lookup = { list, scanner->source, &spelling };
	size_t first = list->events.count;
	TRY(lookup_spelling(&lookup));
	for (size_t i = first; i < list->events.count; i++)
		apply_modifiers(&spelling.modifiers, list->events.items[i]);
	return name_events(&lookup, first);
}

static struct error *parse_group(struct event_list *list, struct scanner *scanner)
{
	size_t first = list->events.count;
	do
		TRY(parse_event(list, scanner));
	while (scanner_accept(scanner, ','));
	if (!scanner_accept(scanner, '}'))
		return syntax_error(scanner->source, scanner->next, "expected ',' or '}'");

	struct modifiers modifiers = { 0 };
	TRY(scan_modifiers(scanner, &modifiers));
	scanner_skip_space(scanner);
	for (size_t i = first; i < list->events.count; i++)
		apply_modifiers(&modifiers, list->events.items[i]);
	return event_list_form_groups(list, first);
}

static struct error *parse_lone_event(struct event_list *list, struct scanner *scanner)
{
	const char *start = scanner->next;
	TRY(parse_event(list, scanner));
	if ((*vector_last(&list->events))->ratio_to_previous)
		return syntax_error(scanner->source, start,
				    "ratio-to-prev needs a group, as in {A,B/ratio-to-prev=0.5/}");
	return NULL;
}

static struct error *parse_list(struct event_list *list, struct scanner *scanner)
{
	do {
		scanner_skip_space(scanner);
		/* perf lets a group have a name, which nothing uses. */
		size_t label = strcspn(scanner->next, ",{}/: \t");
		if (scanner->next[label] == '{') {
			scanner->next += label + 1;
			TRY(parse_group(list, scanner));
		} else {
			TRY(parse_lone_event(list, scanner));
		}
	} while (scanner_accept(scanner, ','));
	if (*scanner->next)
		return syntax_error(scanner->source, scanner->next,
				    "expected ',' or the end of the events");
	return NULL;
}

struct error *event_list_parse_core(struct event_list *list, const char *text)
{
	size_t count = list->events.count;
	uint32_t spelling_count = list->spelling_count;
	struct error *err = parse_list(list, &(struct scanner){ text, text, &list->storage });
	err = pmu_set_check(&list->pmus, err);
	if (err) {
		list->events.count = count;
		list->spelling_count = spelling_count;
	}
	return err;
}
