#include "record/region/core_types.h"

#include "record/pmu/generic.h"

static bool is_timer_for(const struct event *timer, struct cpu_list cpus)
{
	return timer->helper && timer->attr.pinned && event_is_leader(timer) &&
	       timer->cpus.items == cpus.items;
}

static bool needs_timer(const struct event_list *list, const struct pmu *core)
{
	bool needed = false;
	vector_for_each(event, &list->events)
		needed |= !(*event)->unsupported && (*event)->cpus.items == core->cpus.items &&
			  event_misses_core_type(list, *event);
	return needed;
}

static struct error *add_timer(struct event_list *list, struct pmu *core)
{
	const char *cycles =
		generic_event_sysfs_name(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, core);
	const char *spelling =
		arena_printf(&list->storage, "%s/%s/uD", core->name, cycles ?: "cycles");
	TRY_ALLOC(spelling);
	TRY(event_list_parse_core(list, spelling));
	(*vector_last(&list->events))->helper = true;
	return NULL;
}

struct error *core_types_add_timers(struct event_list *list)
{
	vector_for_each(pmu, &list->pmus.pmus) {
		if ((*pmu)->is_core && needs_timer(list, *pmu))
			TRY(add_timer(list, *pmu));
	}
	return NULL;
}

/* The share of its time that the thread spent on these CPUs, or 1 if no timer tells. */
static double share_of_time_on(struct cpu_list cpus, struct event *const *events,
			       const struct reading *readings, size_t count)
{
	/* Timers come last, after any other helper that happens to be pinned. */
	for (size_t i = count; i-- > 0;) {
		if (is_timer_for(events[i], cpus))
			return reading_running_share(readings[i]);
	}
	return 1;
}

struct reading core_types_sum(const struct event_list *list, struct event *const *events,
			      const struct reading *readings, size_t count, uint32_t spelling)
{
	struct reading sum = { 0 };
	double share = 0;
	for (size_t i = 0; i < count; i++) {
		if (events[i]->spelling != spelling)
			continue;
		reading_add_share(&sum, readings[i]);
		share += event_misses_core_type(list, events[i])
				 ? share_of_time_on(events[i]->cpus, events, readings, count)
				 : 1;
	}
	/* A share rather than a difference, as the timer is read a moment apart from the event. */
	if (share < 1)
		sum.enabled_ns = (uint64_t)((double)sum.enabled_ns * share);
	return sum;
}
