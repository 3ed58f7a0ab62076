#include "format/aux/pt_setup.h"

#include "common/base/text.h"
#include "format/aux/pt_info.h"

/* A TSC packet has the counter's low bits only. */
#define TSC_PACKET_BITS 56
/* In the event's config. Unless the first is set, the kernel traces branches regardless. */
#define CONFIG_PASS_THROUGH BIT(0)
#define CONFIG_BRANCHES BIT(13)
#define BROADWELL_FAMILY 6
#define BROADWELL_MODEL 0x3d

/* An unknown CPU is taken for the first with Intel PT, whose workarounds harm no later one. */
static struct pt_cpu recorded_cpu(const struct aux_setup *recorded)
{
	static const char vendor[] = "GenuineIntel,";
	const char *text = trace_property(recorded->trace, recorded->recording, PROPERTY_CPUID);
	if (!text || !text_starts_with(text, vendor))
		return (struct pt_cpu){ pcv_intel, BROADWELL_FAMILY, BROADWELL_MODEL, 0 };
	struct pt_cpu cpu = { .vendor = pcv_intel };
	char *rest;
	cpu.family = strtoul(text + strlen(vendor), &rest, 10);
	cpu.model = strtoul(rest + (*rest == ','), &rest, 10);
	cpu.stepping = strtoul(rest + (*rest == ','), &rest, 10);
	return cpu;
}

struct error *pt_setup_init(struct pt_setup *setup, const struct aux_setup *recorded)
{
	*setup = (struct pt_setup){ 0 };
#define FIND(name) { #name, &setup->name },
	TRY(LIBRARY_LOAD("libipt.so.2", "libipt2", LIBIPT_FUNCTIONS(FIND)));
	struct span info = recorded->info;
	uint64_t bits = recorded->event->attr.config;
	setup->has_branches = !(bits & CONFIG_PASS_THROUGH) || bits & CONFIG_BRANCHES;
	setup->time_shift = span_u64_at(info, PT_INFO_TIME_SHIFT);
	setup->time_zero = span_u64_at(info, PT_INFO_TIME_ZERO);
	if (span_u64_at(info, PT_INFO_HAS_TIME_ZERO) && setup->time_shift < 64)
		setup->time_multiplier = span_u64_at(info, PT_INFO_TIME_MULTIPLIER);

	struct pt_config *config = &setup->config;
	pt_config_init(config);
	config->cpu = recorded_cpu(recorded);
	/* It fails for a CPU that is newer than the library, which then has no errata to go by. */
	setup->pt_cpu_errata(&config->errata, &config->cpu);
	uint64_t period_mask = span_u64_at(info, PT_INFO_MTC_PERIOD_MASK);
	const uint64_t longest_period = 15;
	if (period_mask)
		config->mtc_freq =
			MIN((bits & period_mask) >> __builtin_ctzll(period_mask), longest_period);
	config->cpuid_0x15_ebx = span_u64_at(info, PT_INFO_CRYSTAL_NUMERATOR);
	config->cpuid_0x15_eax = span_u64_at(info, PT_INFO_CRYSTAL_DENOMINATOR);
	config->nom_freq = span_u64_at(info, PT_INFO_NOMINAL_RATIO);
	return NULL;
}

uint64_t pt_time_ns(const struct pt_setup *setup, uint64_t tsc, uint64_t reference)
{
	if (!setup->time_multiplier)
		return 0;
	const uint64_t wrap = BIT(TSC_PACKET_BITS);
	if (reference > tsc)
		tsc += (reference - tsc + wrap / 2) / wrap * wrap;
	return setup->time_zero +
	       (uint64_t)((unsigned __int128)tsc * setup->time_multiplier >> setup->time_shift);
}
