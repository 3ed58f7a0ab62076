#include "record/opening/cycle_codes.h"

#include "common/base/arch.h"
#include "record/pmu/generic.h"

bool event_has_code(const struct event *event, uint64_t code)
{
	return event_is_on_core_pmu(event) && !attr_is_generic_hardware(&event->attr) &&
	       event->attr.config == code;
}

bool event_is_cycles(const struct event *event)
{
	if (event->attr.type == PERF_TYPE_HARDWARE)
		return (uint32_t)event->attr.config == PERF_COUNT_HW_CPU_CYCLES;
	if (host_is(ARCH_ARM64))
		return event_has_code(event, ARM_CYCLES);
	return event_has_code(event, INTEL_CYCLES) || event_has_code(event, AMD_CYCLES);
}
