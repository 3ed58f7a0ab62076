#include "record/recorder/auxtrace.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "record/recorder/coresight_units.h"

enum auxtrace_kind {
	AUXTRACE_UNKNOWN = 0,
	AUXTRACE_INTEL_PT = 1,
	AUXTRACE_CORESIGHT = AUXTRACE_KIND_CORESIGHT,
	AUXTRACE_ARM_SPE = 4,
};

/* How perf's decoder learns which thread ran: from SWITCH or from SWITCH_CPU_WIDE records. */
#define PT_SWITCHES_OF_TASKS 2
#define PT_SWITCHES_OF_CPUS 3
#define SPE_DEFAULT_PERIOD 4096
/* Intel PT can be decoded only from a sync packet on. psb_period=N gives one every 2 KiB << N. */
#define PT_SHORTEST_SYNC_PERIOD (2 * KIB)
/* The first CPUs with Intel PT have no such term, and write them this often. */
#define PT_EARLY_SYNC_PERIOD 256
/* A piece that is not this much longer than the period may hold nothing after its sync packet. */
#define PT_USEFUL_BYTES 256

static enum auxtrace_kind kind_of(const struct event *event)
{
	if (!event->has_aux || !event->pmu)
		return AUXTRACE_UNKNOWN;
	if (strcmp(event->pmu->family, "intel_pt") == 0)
		return AUXTRACE_INTEL_PT;
	if (strcmp(event->pmu->family, "cs_etm") == 0)
		return AUXTRACE_CORESIGHT;
	return strcmp(event->pmu->family, "arm_spe") == 0 ? AUXTRACE_ARM_SPE : AUXTRACE_UNKNOWN;
}

bool auxtrace_needs_perf_clock(const struct event *event)
{
	return kind_of(event) != AUXTRACE_UNKNOWN;
}

bool auxtrace_is_spe(const struct event *event)
{
	return event && kind_of(event) == AUXTRACE_ARM_SPE;
}

uint64_t auxtrace_period(const struct event *event, uint64_t requested)
{
	if (requested || kind_of(event) != AUXTRACE_ARM_SPE)
		return requested ?: 1;
	return pmu_read_number(event->pmu, "caps/min_interval", 10, SPE_DEFAULT_PERIOD);
}

static void complete_spe(struct event *tracer)
{
	/* The driver ignores these bits, but perf shows only the fields that they announce. */
	const struct pmu_format *physical = pmu_find_format(tracer->pmu, "pa_enable");
	tracer->attr.sample_type |= PERF_SAMPLE_DATA_SRC;
	if (physical && pmu_format_get(physical, &tracer->attr))
		tracer->attr.sample_type |= PERF_SAMPLE_PHYS_ADDR;
}

/* The least AUX data that an event's samples take from the tracer, or SIZE_MAX if none does. */
static size_t smallest_sample(const struct event_list *list, const struct event *tracer)
{
	size_t size = SIZE_MAX;
	vector_for_each(event, &list->events) {
		if ((*event)->leader == tracer && (*event)->attr.aux_sample_size)
			size = MIN(size, (*event)->attr.aux_sample_size);
	}
	return size;
}

static struct error *complete_intel_pt(struct event_list *list, struct event *tracer,
				       size_t snapshot_size)
{
	size_t sample_size = smallest_sample(list, tracer);
	const struct pmu_format *term = pmu_find_format(tracer->pmu, "psb_period");
	if (term && sample_size != SIZE_MAX && !(tracer->config_from_terms & term->mask))
		pmu_format_set(term, 0, &tracer->attr);

	uint64_t exponent = term ? MIN(pmu_format_get(term, &tracer->attr), 15) : 0;
	size_t period = pmu_read_number(tracer->pmu, "caps/topa_multiple_entries", 16, 0)
				? PT_SHORTEST_SYNC_PERIOD << exponent
				: PT_EARLY_SYNC_PERIOD;
	size_t size = MIN(sample_size, snapshot_size);
	if (size > period + PT_USEFUL_BYTES)
		return NULL;
	return event_list_notice(
		list, EVENT_NOTICE_SUBSTITUTION, tracer,
		"many AUX %s of %zu bytes cannot be decoded: %s has a sync point only every %zu "
		"bytes\nmake them larger than %zu bytes%s",
		size == sample_size ? "samples" : "snapshots", size, tracer->name, period,
		period + PT_USEFUL_BYTES, exponent ? ", or lower the term psb_period" : "");
}

static struct error *check_coresight(struct event_list *list, struct event *tracer)
{
	AUTO_CORESIGHT_INFO struct coresight_info info = { 0 };
	TRY(coresight_describe(tracer, &info));
	if (info.units.count)
		return NULL;
	return event_list_notice(
		list, EVENT_NOTICE_SUBSTITUTION, tracer,
		"the data of %s cannot be decoded: sysfs describes no ETMv4 or ETE\n"
		"load the driver with 'modprobe coresight-etm4x'",
		tracer->name);
}

struct error *auxtrace_complete(struct event_list *list, size_t snapshot_size)
{
	vector_for_each(event, &list->events) {
		if (kind_of(*event) == AUXTRACE_ARM_SPE)
			complete_spe(*event);
		else if (kind_of(*event) == AUXTRACE_CORESIGHT)
			TRY(check_coresight(list, *event));
		else if (kind_of(*event) == AUXTRACE_INTEL_PT)
			TRY(complete_intel_pt(list, *event, snapshot_size ?: SIZE_MAX));
	}
	return NULL;
}

bool auxtrace_follows_kernel_code(const struct event *event)
{
	return event->has_aux && !event->attr.exclude_kernel && kind_of(event) != AUXTRACE_ARM_SPE;
}

/* The kernel changes the page under a sequence lock. */
static struct perf_event_mmap_page read_control(const struct perf_event_mmap_page *control)
{
	for (;;) {
		uint32_t sequence = __atomic_load_n(&control->lock, __ATOMIC_ACQUIRE);
		struct perf_event_mmap_page copy = *(const volatile typeof(copy) *)control;
		if (__atomic_load_n(&control->lock, __ATOMIC_ACQUIRE) == sequence &&
		    !(sequence & 1))
			return copy;
	}
}

static uint64_t format_mask(struct pmu *pmu, const char *name)
{
	const struct pmu_format *format = pmu_find_format(pmu, name);
	return format ? format->mask : 0;
}

/* The timestamp counter's rate over that of the crystal clock, which MTC packets count. */
static void put_crystal_ratio(struct buffer *out)
{
	unsigned int denominator = 0, numerator = 0;
#if defined(__x86_64__)
	unsigned int unused;
	__get_cpuid(0x15, &denominator, &numerator, &unused, &unused);
#endif
	buffer_put_u64(out, numerator);
	buffer_put_u64(out, denominator);
}

static void put_intel_pt(const struct auxtrace_setup *setup, struct buffer *out)
{
	struct pmu *pmu = setup->event->pmu;
	struct perf_event_mmap_page page = read_control(setup->control);
	const uint64_t before_ratio[] = {
		page.time_shift,
		page.time_mult,
		page.time_zero,
		page.cap_user_time_zero && page.time_mult,
		format_mask(pmu, "tsc"),
		format_mask(pmu, "noretcomp"),
		setup->whole_cpus ? PT_SWITCHES_OF_CPUS : PT_SWITCHES_OF_TASKS,
		setup->snapshots,
		true, /* There is a buffer for each CPU. */
		format_mask(pmu, "mtc"),
		format_mask(pmu, "mtc_period"),
	};
	buffer_put(out, before_ratio, sizeof(before_ratio));
	put_crystal_ratio(out);
	buffer_put_u64(out, format_mask(pmu, "cyc"));
	buffer_put_u64(out, pmu_read_number(pmu, "max_nonturbo_ratio", 10, 0));
	/* The length of the address filter. */
	buffer_put_u64(out, 0);
	buffer_put_u64(out, pmu_read_number(pmu, "caps/event_trace", 16, 0));
}

static struct error *put_coresight(const struct auxtrace_setup *setup, struct buffer *out)
{
	AUTO_CORESIGHT_INFO struct coresight_info info = { 0 };
	TRY(coresight_describe(setup->event, &info));
	info.has_snapshots = setup->snapshots;
	if (!info.units.count)
		return NULL;
	buffer_put_u64(out, AUXTRACE_CORESIGHT);
	coresight_info_put(&info, out);
	return NULL;
}

struct error *auxtrace_put_info(const struct auxtrace_setup *setup, struct buffer *out)
{
	enum auxtrace_kind kind = kind_of(setup->event);
	if (kind == AUXTRACE_UNKNOWN)
		return NULL;
	if (kind == AUXTRACE_CORESIGHT)
		return put_coresight(setup, out);
	buffer_put_u64(out, kind);
	buffer_put_u64(out, setup->event->attr.type);
	if (kind == AUXTRACE_INTEL_PT)
		put_intel_pt(setup, out);
	else /* SPE's first version, which every perf reads, only adds that buffers are per CPU. */
		buffer_put_u64(out, true);
	return NULL;
}

void auxtrace_put_time_conversion(const struct auxtrace_setup *setup, struct buffer *out)
{
	struct perf_event_mmap_page page = read_control(setup->control);
	if (!page.cap_user_time_zero)
		return;
	const uint64_t words[] = { page.time_shift, page.time_mult, page.time_zero,
				   page.time_cycles, page.time_mask };
	buffer_put(out, words, sizeof(words));
	buffer_put_u8(out, page.cap_user_time_zero);
	buffer_put_u8(out, page.cap_user_time_short);
	buffer_put_zeros(out, 6);
}
