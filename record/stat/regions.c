#include "record/stat/regions.h"

#include "record/region/self_counters.h"

struct error *regions_prepare(struct plan *plan)
{
	vector_for_each(item, &plan->list.events) {
		struct event *event = *item;
		if (event->leader->system_wide)
			return error_usage(
				"%s counts for a whole package, so no region has a share "
				"of it\ncount it without --regions",
				event->typed);
	}
	return plan_negotiate(plan, (struct event_scope){ .pid = 0, .cpu = -1 });
}

struct error *regions_init(struct regions *regions, const struct plan *plan)
{
	*regions = (struct regions){ 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	vector_for_each(item, &plan->list.events) {
		const struct event *event = *item;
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

/* Moves each core type's share of a spelling into the first one's reading. */
static void join_core_types(const struct regions *regions, struct reading *totals)
{
	for (size_t i = 0; i < regions->events.count; i++) {
		const struct event *event = regions->events.items[i];
		for (size_t first = 0; first < i && event->cpus.count; first++) {
			if (regions->events.items[first]->spelling != event->spelling)
				continue;
			reading_add_share(&totals[first], totals[i]);
			totals[i] = (struct reading){ 0 };
			break;
		}
	}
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
		if (!plan_find_measure(plan, event, &measure))
			continue;
		struct count_sum *sum = &place->sums[measure];
		count_sum_add(sum, slot->counted_calls ? totals[i] : READING_MISSED,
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
		join_core_types(regions, totals);
		add_slot(regions, results->plan, &slot, totals, place);
	}
	return NULL;
}
