#include "record/grammar/event.h"

#include "record/pmu/generic.h"

void event_list_deinit(struct event_list *list)
{
	if (list->resolver)
		list->resolver->destroy(list->resolver);
	vector_deinit(&list->events);
	vector_deinit(&list->notices);
	pmu_set_deinit(&list->pmus);
	arena_deinit(&list->storage);
	*list = (struct event_list){ 0 };
}

struct error *event_list_add(struct event_list *list, const char *name, struct event **ret)
{
	if (list->events.count >= EVENT_LIST_LIMIT)
		return error_usage("there are more than %d events", EVENT_LIST_LIMIT);
	struct event *event = arena_alloc(&list->storage, sizeof(*event));
	const char *copy = arena_strdup(&list->storage, name);
	TRY_ALLOC(event && copy && vector_push(&list->events, event));
	*event = (struct event){
		.typed = copy,
		.name = copy,
		.spelling = list->spelling_count++,
		.pmu_name = "",
		.attr.size = sizeof(event->attr),
		.leader = event,
		.scale = 1,
		.unit = "",
	};
	*ret = event;
	return NULL;
}

size_t event_list_group_size(const struct event_list *list, size_t index)
{
	size_t end = index + 1;
	while (end < list->events.count && !event_is_leader(list->events.items[end]))
		end++;
	return end - index;
}

bool event_is_on_core_pmu(const struct event *event)
{
	if (event->pmu)
		return event->pmu->is_core;
	return attr_is_generic_hardware(&event->attr) || event->attr.type == PERF_TYPE_RAW;
}

bool event_counts_both_threads(const struct event *event)
{
	bool has_fields =
		event->pmu && event->pmu->is_core && !attr_is_generic_hardware(&event->attr);
	const struct pmu_format *any = has_fields ? pmu_find_format(event->pmu, "any") : NULL;
	return any && pmu_format_get(any, &event->attr);
}

bool event_misses_core_type(const struct event_list *list, const struct event *event)
{
	if (list->pmus.core_count < 2 || event->system_wide || !event->cpus.count)
		return false;
	size_t parts = 0;
	vector_for_each(other, &list->events)
		parts += (*other)->spelling == event->spelling && !(*other)->unsupported;
	return parts < list->pmus.core_count;
}

static void spell_modifiers(const struct event *event, struct buffer *out)
{
	const struct perf_attr *attr = &event->attr;
	if (attr->exclude_user || attr->exclude_kernel || attr->exclude_hv)
		buffer_printf(out, "%s%s%s", attr->exclude_user ? "" : "u",
			      attr->exclude_kernel ? "" : "k", attr->exclude_hv ? "" : "h");
	if (event->has_guest_modifier)
		buffer_printf(out, "%s%s", attr->exclude_guest ? "" : "G",
			      attr->exclude_host ? "" : "H");
	if (attr->exclude_idle)
		buffer_put_u8(out, 'I');
	if (event->precise_max)
		buffer_put_u8(out, 'P');
	else
		buffer_put(out, "ppp", attr->precise_ip);
}

struct error *event_rename(struct event_list *list, struct event *event)
{
	if (!event->stem)
		return NULL;
	AUTO_BUFFER struct buffer letters = { 0 };
	spell_modifiers(event, &letters);
	bool needs_colon = letters.size && !text_ends_with(event->stem, "/");
	const char *name = arena_printf(&list->storage, "%s%s%s", event->stem,
					needs_colon ? ":" : "", buffer_text(&letters));
	TRY_ALLOC(name && !letters.failed);
	event->name = name;
	return NULL;
}

static struct error *set_period(struct event *event, double period)
{
	if (period < 0.5 || period >= 0x1p63)
		return error_usage("ratio-to-prev gives %s a period of %g, which is out of range",
				   event->name, period);
	event->attr.freq = 0;
	event->attr.sample_period = (uint64_t)(period + 0.5);
	return NULL;
}

static bool has_period(const struct event *event)
{
	return !event->attr.freq && event->attr.sample_period;
}

struct error *event_apply_ratio(struct event *previous, struct event *event)
{
	double ratio = event->ratio_to_previous;
	if (has_period(previous))
		TRY(set_period(event, (double)previous->attr.sample_period * ratio));
	else if (has_period(event))
		TRY(set_period(previous, (double)event->attr.sample_period / ratio));
	else
		return error_usage("%s: ratio-to-prev needs a fixed period\n"
				   "give -c, or a period= term on one of the two events",
				   event->name);
	previous->rate = event->rate = EVENT_RATE_OWN;
	return NULL;
}

struct error *event_list_notice(struct event_list *list, enum event_notice_kind kind,
				const struct event *event, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	const char *text = arena_vprintf(&list->storage, format, arguments);
	va_end(arguments);
	TRY_ALLOC(text);
	vector_for_each(notice, &list->notices) {
		if (strcmp(notice->text, text) == 0)
			return NULL;
	}
	TRY_ALLOC(vector_push(&list->notices, (struct event_notice){ kind, event, text }));
	return NULL;
}
