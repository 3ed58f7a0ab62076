/* Kinds of event that need special care, told from their attrs. */
#pragma once

#include "common/base/perf_abi.h"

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
