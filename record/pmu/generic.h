/* The events that the kernel numbers itself, under the names that perf gives them. */
#pragma once

#include "common/base/perf_abi.h"
#include "common/base/text.h"
#include "record/pmu/attr_kinds.h"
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
