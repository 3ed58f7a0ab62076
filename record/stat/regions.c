#include "record/stat/regions.h"

#include "record/region/core_types.h"
#include "record/region/self_counters.h"

struct error *regions_prepare(struct plan *plan)
{
	vector_for_each(item, &plan->list.events) {
		struct event *event = *item;
		if (event->breakpoint_symbol)
			return error_usage("%s: with --regions, a breakpoint needs an address",
					   event->typed);
		if (event->leader->system_wide)
			return error_usage(
				"%s counts for a whole package, so no region has a share "
				"of it\ncount it without --regions",
				event->typed);
	}
	TRY(plan_negotiate(plan, (struct event_scope){ .pid = 0, .cpu = -1 }));
	return core_types_add_timers(&plan->list);
}

struct error *regions_init(struct regions *regions, const struct plan *plan)
{
	*regions = (struct regions){ 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	vector_for_each(item, &plan->list.events) {
		struct event *event = *item;
		if (event->unsupported)
			continue;
		if (event_is_leader(event))
			buffer_put_text(&text, text.size ? "},{" : "{");
		else
			buffer_put_text(&text, ",");
		event_spell_encoded(event, &text);
		TRY_ALLOC(vector_push(&regions->events, event));
	}
	buffer_put_text(&text, text.size ? "}" : "");
	TRY(buffer_check(&text));
	if (regions->events.count > SELF_COUNTER_LIMIT)
		return error_usage("regions can count at most %d events", SELF_COUNTER_LIMIT);
	return collector_init(&regions->collector, CHANNEL_COUNTS, buffer_text(&text),
			      regions->events.count);
}

void regions_deinit(struct regions *regions)
{
	collector_deinit(&regions->collector);
	vector_deinit(&regions->events);
}

static bool is_first_of_spelling(const struct regions *regions, size_t index)
{
	for (size_t i = 0; i < index; i++) {
		if (regions->events.items[i]->spelling == regions->events.items[index]->spelling)
			return false;
	}
	return true;
}

static void add_slot(const struct regions *regions, const struct plan *plan,
		     const struct channel_slot *slot, const struct reading *totals,
		     struct count_place *place)
{
	place->calls += slot->calls;
	place->seconds_in_this_run += (double)slot->time_ns / NS_PER_SECOND;
	for (size_t i = 0; i < regions->events.count; i++) {
		const struct event *event = regions->events.items[i];
		size_t measure;
		if (event->helper || !plan_find_measure(plan, event, &measure))
			continue;
		struct reading total = totals[i];
		if (event->cpus.count && !is_first_of_spelling(regions, i))
			continue;
		if (event->cpus.count)
			total = core_types_sum(&plan->list, regions->events.items, totals,
					       regions->events.count, event->spelling);
		struct count_sum *sum = &place->sums[measure];
		count_sum_add(sum, slot->counted_calls ? total : READING_MISSED,
			      plan_scale_of(event));
		sum->notes |= slot->uncounted_calls ? NOTE_INCOMPLETE : 0;
	}
}

struct error *regions_read(const struct regions *regions, bool per_thread, struct results *results)
{
	size_t slot_count = collector_slot_count(&regions->collector);
	for (size_t i = 0; i < slot_count; i++) {
		struct channel_slot slot;
		struct reading totals[SELF_COUNTER_LIMIT];
		if (!collector_read_slot(&regions->collector, i, &slot, totals) ||
		    !(slot.counted_calls || slot.uncounted_calls))
			continue;
		struct place_key key = EVERYWHERE;
		key.region = slot.name;
		key.tid = per_thread ? (int64_t)slot.tid : NO_NUMBER;
		struct count_place *place;
		TRY(results_place(results, key, &place));
		snprintf(place->comm, sizeof(place->comm), "%s", per_thread ? slot.comm : "");
		add_slot(regions, results->plan, &slot, totals, place);
	}
	return NULL;
}
