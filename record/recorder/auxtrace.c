#include "record/recorder/auxtrace.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

enum auxtrace_kind {
	AUXTRACE_UNKNOWN = 0,
	AUXTRACE_INTEL_PT = 1,
	AUXTRACE_ARM_SPE = 4,
};

/* How perf's decoder learns which thread ran: from SWITCH or from SWITCH_CPU_WIDE records. */
#define PT_SWITCHES_OF_TASKS 2
#define PT_SWITCHES_OF_CPUS 3
#define SPE_DEFAULT_PERIOD 4096

static enum auxtrace_kind kind_of(const struct event *event)
{
	if (!event->has_aux || !event->pmu)
		return AUXTRACE_UNKNOWN;
	if (strcmp(event->pmu->family, "intel_pt") == 0)
		return AUXTRACE_INTEL_PT;
	return strcmp(event->pmu->family, "arm_spe") == 0 ? AUXTRACE_ARM_SPE : AUXTRACE_UNKNOWN;
}

bool auxtrace_needs_perf_clock(const struct event *event)
{
	return kind_of(event) != AUXTRACE_UNKNOWN;
}

uint64_t auxtrace_period(const struct event *event, uint64_t requested)
{
	if (requested || kind_of(event) != AUXTRACE_ARM_SPE)
		return requested ?: 1;
	return pmu_read_number(event->pmu, "caps/min_interval", 10, SPE_DEFAULT_PERIOD);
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

void auxtrace_put_info(const struct auxtrace_setup *setup, struct buffer *out)
{
	enum auxtrace_kind kind = kind_of(setup->event);
	if (kind == AUXTRACE_UNKNOWN)
		return;
	buffer_put_u32(out, kind);
	buffer_put_u32(out, 0);
	buffer_put_u64(out, setup->event->attr.type);
	if (kind == AUXTRACE_INTEL_PT)
		put_intel_pt(setup, out);
	else /* SPE's first version, which every perf reads, only adds that buffers are per CPU. */
		buffer_put_u64(out, true);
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
