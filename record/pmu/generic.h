/* The events that the kernel numbers itself, under the names that perf gives them. */
#pragma once

#include "common/base/perf_abi.h"
#include "common/base/text.h"
#include "record/pmu/pmu.h"

struct generic_event {
	char name[32];
	/* A second name, or NULL. */
	const char *synonym;
	uint32_t type;
	uint64_t config;
	const char *description;
};

/* Visits the hardware, software and cache events: start `position` at 0 and call until false. */
bool generic_event_next(size_t *position, struct generic_event *ret);

/* Takes any letter case, and perf's other ways to spell a cache event. */
bool generic_event_find(const char *name, struct generic_event *ret);

/* What a core PMU's sysfs calls the generic hardware event of this type and config, or NULL. */
const char *generic_event_sysfs_name(uint32_t type, uint64_t config, struct pmu *pmu);

/* Reads a raw code such as r003c or r0x3c. */
bool raw_code_parse(const char *name, uint64_t *ret);

static inline bool attr_is_clock(const struct perf_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
						    attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

/* These happen inside the kernel, so without it they open and then read 0 for ever. */
static inline bool attr_is_blind(const struct perf_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->exclude_kernel &&
	       (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
		attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
		attr->config == PERF_COUNT_SW_CGROUP_SWITCHES);
}

static inline bool attr_is_dummy(const struct perf_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY;
}

/* Such an event names its PMU, on a hybrid machine, in the upper half of config. */
static inline bool attr_is_generic_hardware(const struct perf_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}
