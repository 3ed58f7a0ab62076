// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The events of the core PMU: Intel's encodings, each with a rate of its own. */
#include "lab.h"

enum event_name {
	OTHER,
	CYCLES,
	INSTRUCTIONS,
	REFERENCE_CYCLES,
	BRANCHES,
	BRANCH_MISSES,
	CACHE_REFERENCES,
	CACHE_MISSES,
	LOADS,
	STORES,
	FRONTEND,
	OFFCORE,
	LOAD_AUX,
	SLOTS,
	RETIRING,
	BAD_SPECULATION,
	FRONTEND_BOUND,
	BACKEND_BOUND,
	HEAVY_OPERATIONS,
	BRANCH_MISPREDICTS,
	FETCH_LATENCY,
	MEMORY_BOUND,
};

static const struct event_model models[] = {
	[OTHER] = { .per_us = 100 },
	[CYCLES] = { 0x003c, 1000 },
	[INSTRUCTIONS] = { 0x00c0, 2000 },
	[REFERENCE_CYCLES] = { 0x0300, 800 },
	[BRANCHES] = { 0x00c4, 400 },
	[BRANCH_MISSES] = { 0x00c5, 20 },
	[CACHE_REFERENCES] = { 0x4f2e, 50 },
	[CACHE_MISSES] = { 0x412e, 5 },
	[LOADS] = { 0x01cd, 500, GENMASK_ULL(15, 0), EVENT_LOAD },
	[STORES] = { 0x82d0, 250, 0, EVENT_STORE },
	[FRONTEND] = { 0x01c6, 200, GENMASK_ULL(23, 0) },
	[OFFCORE] = { 0x01b7, 10, GENMASK_ULL(37, 0) },
	[LOAD_AUX] = { 0x8203, 30, 0, EVENT_LOAD_AUX },
	[SLOTS] = { 0x0400, 6000, 0, EVENT_SLOTS },
	[RETIRING] = { 0x8000, 1500, 0, EVENT_METRIC },
	[BAD_SPECULATION] = { 0x8100, 300, 0, EVENT_METRIC },
	[FRONTEND_BOUND] = { 0x8200, 600, 0, EVENT_METRIC },
	[BACKEND_BOUND] = { 0x8300, 3600, 0, EVENT_METRIC },
	[HEAVY_OPERATIONS] = { 0x8400, 120, 0, EVENT_METRIC },
	[BRANCH_MISPREDICTS] = { 0x8500, 240, 0, EVENT_METRIC },
	[FETCH_LATENCY] = { 0x8600, 300, 0, EVENT_METRIC },
	[MEMORY_BOUND] = { 0x8700, 2700, 0, EVENT_METRIC },
};

static const struct event_model *generic_model(u64 config)
{
	switch (config) {
	case PERF_COUNT_HW_CPU_CYCLES:
		return &models[CYCLES];
	case PERF_COUNT_HW_INSTRUCTIONS:
		return &models[INSTRUCTIONS];
	case PERF_COUNT_HW_REF_CPU_CYCLES:
		return &models[REFERENCE_CYCLES];
	case PERF_COUNT_HW_BRANCH_INSTRUCTIONS:
		return &models[BRANCHES];
	case PERF_COUNT_HW_BRANCH_MISSES:
		return &models[BRANCH_MISSES];
	case PERF_COUNT_HW_CACHE_REFERENCES:
		return &models[CACHE_REFERENCES];
	case PERF_COUNT_HW_CACHE_MISSES:
		return &models[CACHE_MISSES];
	default:
		return NULL;
	}
}

/* Every cache has read accesses and read misses, and nothing else. */
static const struct event_model *cache_model(u64 config)
{
	u8 cache = config, operation = config >> 8;
	u64 result = config >> 16;
	if (cache >= PERF_COUNT_HW_CACHE_MAX || operation != PERF_COUNT_HW_CACHE_OP_READ ||
	    result >= PERF_COUNT_HW_CACHE_RESULT_MAX)
		return NULL;
	return &models[result == PERF_COUNT_HW_CACHE_RESULT_MISS ? CACHE_MISSES : CACHE_REFERENCES];
}

const struct event_model *event_model_find(const struct perf_event_attr *attr)
{
	if (attr->type == PERF_TYPE_HARDWARE)
		return generic_model(attr->config);
	if (attr->type == PERF_TYPE_HW_CACHE)
		return cache_model(attr->config);
	for (size_t i = 0; i < ARRAY_SIZE(models); i++) {
		if (models[i].code == (u16)attr->config)
			return &models[i];
	}
	return &models[OTHER];
}
