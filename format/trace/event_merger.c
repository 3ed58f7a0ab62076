#include "format/trace/event_merger.h"

#include "common/base/text.h"

#define MODIFIERS "ukhpPSGHIDWebR"
/* These ask for a precise address, and for the group's counts with each sample. */
#define SAMPLING_MODIFIERS "pPS"

/* What to leave out of a name. */
enum omission {
	OMIT_SAMPLING = 1,
	OMIT_CORE_TYPE = 2,
};

void event_merger_deinit(struct event_merger *merger)
{
	intern_table_deinit(&merger->texts);
	map_deinit(&merger->events_by_key);
	map_deinit(&merger->name_uses);
	map_deinit(&merger->taken);
}

void event_merger_begin_recording(struct event_merger *merger)
{
	map_clear(&merger->name_uses);
	map_clear(&merger->taken);
}

static bool is_sampling_term(const char *term)
{
	static const char *const terms[] = { "period",	       "freq",	    "call-graph",
					     "stack-size",     "max-stack", "branch_type",
					     "time",	       "overwrite", "no-overwrite",
					     "aux-sample-size" };
	size_t length = strcspn(term, "=");
	for (size_t i = 0; i < ARRAY_SIZE(terms); i++) {
		if (span_equal(span_of(term, length), span_of_string(terms[i])))
			return true;
	}
	return false;
}

/*
 * Whether the text begins with the name of the PMU of one type of core: Intel's, Arm's or Apple's.
 */
static bool is_core_type(const char *text)
{
	static const char *const prefixes[] = { "cpu_core", "cpu_atom", "cpu_lowpower", "armv7_",
						"armv8_",   "armv9_",	"apple_" };
	return text_starts_with_any(text, prefixes, ARRAY_SIZE(prefixes));
}

bool event_name_has_core_type(const char *name)
{
	return is_core_type(name) && strchr(name, '/');
}

/* Bytes that tell the twins of a hybrid CPU apart. They are empty for any other event. */
static struct span core_type_of(const struct trace_event *event)
{
	if (event_name_has_core_type(event->name))
		return span_of(event->name, strcspn(event->name, "/"));
	if (is_core_type(event->pmu))
		return span_of_string(event->pmu);
	/* A generic event has the type of its PMU in the high half of its config. */
	bool is_generic =
		event->attr.type == PERF_TYPE_HARDWARE || event->attr.type == PERF_TYPE_HW_CACHE;
	return span_of(&event->attr.config,
		       is_generic && event->attr.config >> 32 ? sizeof(event->attr.config) : 0);
}

/* Cuts ":upp" off the end of the text and returns "upp", or returns "". */
static const char *cut_modifiers(char *text)
{
	char *colon = strrchr(text, ':');
	if (!colon || colon[1 + strspn(colon + 1, MODIFIERS)])
		return "";
	*colon = '\0';
	return colon + 1;
}

/* Takes apart "event:mods", "head/terms/mods" and perf's "pmu/event:mods/". Changes `text`. */
static void split_name(char *text, char **ret_terms, const char **ret_modifiers)
{
	char *open = strchr(text, '/'), *close = strrchr(text, '/');
	*ret_terms = NULL;
	if (open == close) {
		*ret_modifiers = cut_modifiers(text);
		return;
	}
	*open = *close = '\0';
	*ret_terms = open + 1;
	*ret_modifiers = close[1] ? close + 1 + (close[1] == ':') : cut_modifiers(open + 1);
}

struct error *event_name_has_sampling(const char *name, bool *ret)
{
	AUTO_FREE char *head = strdup(name);
	TRY_ALLOC(head);
	char *terms;
	const char *modifiers;
	split_name(head, &terms, &modifiers);
	*ret = strpbrk(modifiers, SAMPLING_MODIFIERS);
	for (const char *term; (term = strsep(&terms, ","));)
		*ret |= is_sampling_term(term);
	return NULL;
}

/* Spells a name in one way, however it was typed, without what `omitted` says. */
static struct error *shorten(struct event_merger *merger, const char *name, unsigned int omitted,
			     uint32_t *ret)
{
	AUTO_FREE char *head = strdup(name);
	TRY_ALLOC(head);
	char *terms;
	const char *modifiers;
	split_name(head, &terms, &modifiers);
	AUTO_BUFFER struct buffer kept = { 0 };
	for (const char *term; (term = strsep(&terms, ","));) {
		if (*term && !(omitted & OMIT_SAMPLING && is_sampling_term(term)))
			buffer_printf(&kept, "%s%s", kept.size ? "," : "", term);
	}
	AUTO_BUFFER struct buffer text = { 0 };
	bool is_any_core = omitted & OMIT_CORE_TYPE && event_name_has_core_type(name);
	bool has_terms = kept.size && (!is_any_core || strpbrk(buffer_text(&kept), "=,"));
	if (has_terms)
		buffer_printf(&text, "%s/%s/", is_any_core ? "cpu" : head, buffer_text(&kept));
	else
		buffer_put_text(&text, kept.size ? buffer_text(&kept) : head);
	for (const char *separator = has_terms ? "" : ":"; *modifiers; modifiers++) {
		if (omitted & OMIT_SAMPLING && strchr(SAMPLING_MODIFIERS, *modifiers))
			continue;
		buffer_printf(&text, "%s%c", separator, *modifiers);
		separator = "";
	}
	TRY_ALLOC(!kept.failed && !text.failed && intern(&merger->texts, buffer_span(&text), ret));
	return NULL;
}

/* Renames one of two merged events to what they have in common. */
static struct error *share_name(struct event_merger *merger, const char **name, const char *other)
{
	if (strcmp(*name, other) == 0)
		return NULL;
	unsigned int omitted = merger->join_twins ? OMIT_CORE_TYPE : 0;
	uint32_t ours, theirs;
	TRY(shorten(merger, *name, omitted, &ours));
	TRY(shorten(merger, other, omitted, &theirs));
	if (ours != theirs)
		TRY(shorten(merger, *name, omitted | OMIT_SAMPLING, &ours));
	*name = intern_text(&merger->texts, ours);
	return NULL;
}

/*
 * The second half of a tracepoint's name may look like modifiers, so the format's first line,
 * which has the name, always counts. The rest says where the fields are.
 */
static struct span format_key(const struct event_merger *merger, const struct trace_event *event)
{
	return span_of(event->format,
		       strcspn(event->format, merger->keep_formats_apart ? "" : "\n"));
}

static bool takes_stacks(const struct trace_event *event)
{
	return event->attr.sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
}

/* The ids by which an event is looked up. */
struct event_keys {
	/* Its very name, with how often its recording has used that name before. */
	uint32_t exact;
	/* What it counts. */
	uint32_t counted;
	/* The type of core, where twins are joined. */
	uint32_t core_type;
};

static struct error *find_keys(struct event_merger *merger, const struct trace_event *event,
			       struct event_keys *ret)
{
	uint32_t name, short_name;
	TRY_ALLOC(intern(&merger->texts, span_of_string(event->name), &name));
	uint64_t *uses = map_slot(&merger->name_uses, name);
	TRY_ALLOC(uses);
	unsigned int omitted = (merger->keep_sampling_apart ? 0 : OMIT_SAMPLING) |
			       (merger->join_twins ? OMIT_CORE_TYPE : 0);
	TRY(shorten(merger, event->name, omitted, &short_name));
	uint32_t format;
	TRY_ALLOC(intern(&merger->texts, format_key(merger, event), &format));
	uint32_t exact[] = { name, event_unit(event), format, (uint32_t)(*uses)++ };
	uint32_t counted[] = { short_name, event_unit(event), event->flags, format };
	struct span core_type = merger->join_twins ? core_type_of(event) : span_of("", 0);
	TRY_ALLOC(intern(&merger->texts, span_of(exact, sizeof(exact)), &ret->exact) &&
		  intern(&merger->texts, span_of(counted, sizeof(counted)), &ret->counted) &&
		  intern(&merger->texts, core_type, &ret->core_type));
	return NULL;
}

/* The event of that key, unless the present recording has added to it already. Else 0. */
static uint32_t find_free(const struct event_merger *merger, uint32_t key, uint32_t core_type)
{
	uint32_t event = (uint32_t)map_get(&merger->events_by_key, key);
	return map_get(&merger->taken, map_pair(event, core_type)) ? 0 : event;
}

struct error *event_merger_add(struct event_merger *merger, struct trace *trace,
			       const struct trace_event *event, uint32_t *ret)
{
	struct event_keys keys;
	TRY(find_keys(merger, event, &keys));
	*ret = find_free(merger, keys.exact, keys.core_type)
		       ?: find_free(merger, keys.counted, keys.core_type);
	if (*ret) {
		struct trace_event *known = &trace->events.items[*ret];
		trace->totals.items[*ret].has_mixed_stacks |=
			takes_stacks(known) != takes_stacks(event);
		/* No one rate is true of both. */
		if (known->attr.freq != event->attr.freq ||
		    known->attr.sample_period != event->attr.sample_period)
			known->attr.sample_period = 0;
		if (strcmp(known->name, event->name) != 0) {
			TRY(share_name(merger, &known->name, event->name));
			TRY(share_name(merger, &known->requested, event->requested));
		}
	} else {
		*ret = (uint32_t)trace->events.count;
		TRY_ALLOC(vector_add(&trace->totals) && vector_push(&trace->events, *event));
	}
	uint64_t *first = map_slot(&merger->events_by_key, keys.counted);
	TRY_ALLOC(first);
	*first = *first ?: *ret;
	TRY_ALLOC(map_put(&merger->events_by_key, keys.exact, *ret) &&
		  map_put(&merger->taken, map_pair(*ret, keys.core_type), true));
	return NULL;
}
