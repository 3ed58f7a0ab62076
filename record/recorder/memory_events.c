#include "record/recorder/memory_events.h"

#include <limits.h>

#include "common/base/text.h"
#include "format/ingest/derived_address.h"
#include "record/opening/cycles.h"
#include "record/pmu/attr_kinds.h"

/* Quicker loads are hits in the core's own caches, and would crowd out the rest. As in perf. */
#define LOAD_LATENCY_TERM ",ldlat=30"

static struct error *add_on_pmu(struct event_list *list, const struct pmu *pmu, const char *name,
				const char *rest)
{
	char spelling[2 * NAME_MAX];
	snprintf(spelling, sizeof(spelling), "%s/%s%s", pmu->name, name, rest);
	return event_list_parse(list, spelling);
}

/* A hypervisor can show the events' names and yet withhold PEBS. */
static struct error *add_pebs(struct event_list *list, struct pmu *pmu)
{
	if (!pmu->is_core || !pmu_read_number(pmu, "caps/max_precise", 10, 1))
		return NULL;
	if (pmu_find_event_name(pmu, "mem-loads"))
		TRY(add_on_pmu(list, pmu, "mem-loads",
			       pmu_find_format(pmu, "ldlat") ? LOAD_LATENCY_TERM "/P" : "/P"));
	if (pmu_find_event_name(pmu, "mem-stores"))
		TRY(add_on_pmu(list, pmu, "mem-stores", "/P"));
	return NULL;
}

static struct error *add_hardware(struct event_list *list, struct pmu *pmu)
{
	if (strcmp(pmu->name, "ibs_op") == 0)
		return add_on_pmu(list, pmu, "", "/");
	if (text_starts_with(pmu->name, "arm_spe"))
		return add_on_pmu(list, pmu, "ts_enable=1,load_filter=1,store_filter=1", "/");
	return add_pebs(list, pmu);
}

struct error *memory_events_add(struct event_list *list, bool strict)
{
	size_t count = list->events.count;
	TRY(pmu_set_load(&list->pmus));
	vector_for_each(pmu, &list->pmus.pmus)
		TRY(pmu_set_check(&list->pmus, add_hardware(list, *pmu)));
	if (list->events.count > count)
		return NULL;
	const char *lack = "this machine samples no memory accesses (PEBS, IBS or SPE)";
	if (strict)
		return error_new("cannot record --mem: %s\nleave out --strict to use a timer",
				 lack);
	TRY(event_list_parse(list, "cpu-clock"));
	return event_list_notice(list, EVENT_NOTICE_STAND_IN, *vector_last(&list->events),
				 "%s, so --mem records cpu-clock: addresses are derived from the "
				 "registers, and memory levels are unknown",
				 lack);
}

void memory_event_want_registers(struct event *event)
{
	struct perf_attr *attr = &event->attr;
	if (attr_derives_addresses(attr) && !attr->exclude_user &&
	    (attr_is_clock(attr) || event_is_cycles(event)))
		attr->sample_regs_user |= derived_address_registers(ARCH_HOST);
}

struct error *memory_events_check_decoder(struct event_list *list)
{
	vector_for_each(event, &list->events) {
		const struct perf_attr *attr = &(*event)->attr;
		if (!attr_is_clock(attr) || !(attr->sample_type & PERF_SAMPLE_ADDR))
			continue;
		AUTO_ROUTINE struct routine routine = { 0 };
		AUTO_DESTROY(error) struct error *err = routine_prepare(&routine, ARCH_HOST);
		if (!err || error_is_shortage(err))
			return take_ptr(&err);
		return event_list_notice(list, EVENT_NOTICE_SUBSTITUTION, *event,
					 "%s will have no data addresses: %s", (*event)->name,
					 err->message);
	}
	return NULL;
}
