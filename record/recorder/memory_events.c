#include "record/recorder/memory_events.h"

#include <limits.h>

#include "common/base/text.h"
#include "format/ingest/derived_address.h"
#include "record/opening/cycles.h"
#include "record/opening/negotiate.h"
#include "record/opening/trial.h"
#include "record/pmu/attr_kinds.h"

/* Quicker loads are hits in the core's own caches, and would crowd out the rest. As in perf. */
#define LOAD_LATENCY_TERM ",ldlat=30"

struct chooser {
	struct event_list *list;
	const struct target *target;
	/* Why the first event that the machine lists could not be used. */
	struct error *refusal;
};

static void chooser_deinit(struct chooser *chooser)
{
	error_destroy(chooser->refusal);
}

/* A hypervisor can list the events and yet withhold PEBS, and IBS and SPE may need privileges. */
static struct error *try_spelling(const char *spelling, const struct target *target)
{
	AUTO_EVENT_LIST struct event_list trial = { 0 };
	TRY(event_list_parse_core(&trial, spelling));
	event_list_probe_aux(&trial);
	struct event *event = trial.events.items[0];
	bool must_be_precise = event->precise_max;
	target_prepare_event(target, event, true);
	event->attr.sample_period = TRIAL_PERIOD;
	event->attr.sample_type = event->has_aux ? 0 : PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC;
	struct negotiate_options options = { NEGOTIATE_SAMPLING, true,
					     target_trial_scope(target, true) };
	TRY(event_list_negotiate(&trial, &options));
	if (must_be_precise && !event->attr.precise_ip)
		return error_new("%s is not precise here, and so has no addresses", spelling);
	return NULL;
}

static struct error *offer(struct chooser *chooser, const struct pmu *pmu, const char *terms,
			   const char *modifier)
{
	char spelling[2 * NAME_MAX];
	snprintf(spelling, sizeof(spelling), "%s/%s/%s", pmu->name, terms, modifier);
	struct error *err = try_spelling(spelling, chooser->target);
	if (!err || error_is_shortage(err))
		return err ?: event_list_parse(chooser->list, spelling);
	chooser->refusal = error_first(chooser->refusal, err);
	return NULL;
}

static struct error *offer_events_of(struct chooser *chooser, struct pmu *pmu)
{
	if (strcmp(pmu->name, "ibs_op") == 0)
		return offer(chooser, pmu, "", "");
	if (text_starts_with(pmu->name, "arm_spe"))
		return offer(chooser, pmu,
			     pmu_find_format(pmu, "load_filter") ? "load_filter=1,store_filter=1"
								 : "",
			     "");
	if (pmu->is_core && pmu_find_event_name(pmu, "mem-loads"))
		TRY(offer(chooser, pmu,
			  pmu_find_format(pmu, "ldlat") ? "mem-loads" LOAD_LATENCY_TERM
							: "mem-loads",
			  "P"));
	if (pmu->is_core && pmu_find_event_name(pmu, "mem-stores"))
		TRY(offer(chooser, pmu, "mem-stores", "P"));
	return NULL;
}

struct error *memory_events_add(struct event_list *list, const struct target *target, bool strict)
{
	AUTO(chooser_deinit) struct chooser chooser = { list, .target = target };
	size_t count = list->events.count;
	TRY(pmu_set_load(&list->pmus));
	vector_for_each(pmu, &list->pmus.pmus)
		TRY(pmu_set_check(&list->pmus, offer_events_of(&chooser, *pmu)));
	bool has_hardware = list->events.count > count;
	if (has_hardware && !chooser.refusal)
		return NULL;
	const char *cause =
		chooser.refusal ? chooser.refusal->message : "this machine has no PEBS, IBS or SPE";
	if (strict)
		return error_new("cannot record --mem: %s\nwithout --strict, it uses what there is",
				 cause);
	if (has_hardware)
		return event_list_notice(list, EVENT_NOTICE_SUBSTITUTION,
					 *vector_last(&list->events),
					 "--mem leaves an event out: %s", cause);
	TRY(event_list_parse(list, "cpu-clock"));
	return event_list_notice(list, EVENT_NOTICE_STAND_IN, *vector_last(&list->events),
				 "--mem records cpu-clock, and derives the addresses: %s", cause);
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
