#include "record/opening/cycles.h"

#include <inttypes.h>

#include "common/base/arch.h"
#include "record/opening/feature.h"
#include "record/opening/refusal.h"
#include "record/pmu/generic.h"

static struct error *become(struct negotiator *negotiator, struct event *event, const char *name)
{
	struct generic_event generic;
	generic_event_find(name, &generic);
	event->attr.type = generic.type;
	event->attr.config = generic.config;
	event->attr.config1 = event->attr.config2 = event->attr.config3 = event->attr.config4 = 0;
	event->substituted = true;
	/* Even a name that the user chose must not hide what was measured. */
	event->stem = name;
	return event_rename(negotiator->list, event);
}

struct error *cycles_check_code(struct negotiator *negotiator, struct event *event)
{
	struct event_list *list = negotiator->list;
	if (!event->pmu || !event_has_code(event, INTEL_CYCLES))
		return NULL;
	if (host_is(ARCH_ARM64))
		return event_list_notice(list, EVENT_NOTICE_PLAIN, event,
					 "%s: on Arm the code 0x3c is STALL; cycles is r11",
					 event->typed);
	if (negotiator->cpu.vendor != CPU_VENDOR_AMD)
		return NULL;

	const char *cause = "0x3c is Intel's code for cycles, which AMD does not define";
	if (negotiator->options->mode == NEGOTIATE_COUNTING)
		return event_list_notice(list, EVENT_NOTICE_PLAIN, event,
					 "%s: %s; use cycles or r76", event->typed, cause);
	if (negotiator->options->strict)
		return error_new("cannot record %s: %s\nuse cycles or r76, or leave out --strict",
				 event->typed, cause);
	TRY(become(negotiator, event, "cycles"));
	return event_list_notice(list, EVENT_NOTICE_SUBSTITUTION, event,
				 "%s is recorded as cycles: %s", event->typed, cause);
}

/* Leaves the cause empty if the core PMU is not to blame. */
static struct missing_pmu diagnose(struct negotiator *negotiator, const struct event *event,
				   int errnum)
{
	static const char ask_host[] =
		"this is usual in virtual machines; pmrec stat can still count";
	struct event_scope scope = negotiator_scope(negotiator, event);
	if (errnum == 0 && liveness_never_samples(&negotiator->liveness, event))
		return (struct missing_pmu){ "the core PMU opens, but never delivers a sample",
					     ask_host };
	if (!event_is_cycles(event) || error_discard(errnum ? scope_check(scope) : NULL))
		return (struct missing_pmu){ 0 };
	if (errnum == ENOENT || errnum == ENODEV || errnum == ENXIO)
		return missing_pmu_explain();
	if (errnum == EOPNOTSUPP &&
	    attr_find_fault(&event->attr, NULL, scope).kind == FAULT_SAMPLING)
		return (struct missing_pmu){
			"the core PMU counts, but has no interrupt to sample with", ask_host
		};
	return (struct missing_pmu){ 0 };
}

static struct error *become_clock(struct negotiator *negotiator, struct event *event,
				  const struct missing_pmu *missing)
{
	struct perf_attr *attr = &event->attr;
	attr->precise_ip = 0;
	event->precise_max = false;
	event->pmu = pmu_set_find(&negotiator->list->pmus, "software");
	event->pmu_name = "software";
	TRY(become(negotiator, event, "cpu-clock"));

	char period[96] = "";
	if (!attr->freq && attr->sample_period)
		snprintf(period, sizeof(period),
			 "\nits period of %" PRIu64 " is now in nanoseconds", attr->sample_period);
	return event_list_notice(negotiator->list, EVENT_NOTICE_STAND_IN, event,
				 "%s is recorded with cpu-clock, a timer: %s%s", event->typed,
				 missing->cause, period);
}

struct error *cycles_substitute(struct negotiator *negotiator, struct event *event, int errnum,
				bool *ret)
{
	*ret = false;
	/* A member that only counts needs no interrupt. */
	if (negotiator->options->mode != NEGOTIATE_SAMPLING || !event_is_on_core_pmu(event) ||
	    (errnum == 0 && event->attr.sample_period == 0))
		return NULL;
	struct missing_pmu missing = diagnose(negotiator, event, errnum);
	if (!*missing.cause)
		return NULL;
	if (!event_is_cycles(event))
		return error_new("cannot record %s: %s\n%s", event->typed, missing.cause,
				 missing.remedy);
	if (negotiator->options->strict)
		return error_new(
			"cannot record %s: %s\n%s\nwithout --strict, cpu-clock takes its place",
			event->typed, missing.cause, missing.remedy);
	*ret = true;
	return become_clock(negotiator, event, &missing);
}
