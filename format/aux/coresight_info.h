/*
 * perf's AUXTRACE_INFO for CoreSight. Each CPU has a trace unit, an ETMv4 or an ETE, whose packets
 * can be read only with the registers that say what it can do and how it was set up.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/vector.h"

#define AUXTRACE_KIND_CORESIGHT 3
/* The record that tells a CPU's trace id, and the flag of AUX data that is not in frames. */
#define RECORD_AUX_OUTPUT_HW_ID 21
#define AUX_FLAG_RAW_FORMAT 0x100

/* In the order of the file. */
enum unit_register {
	TRCCONFIGR,
	TRCTRACEIDR,
	TRCIDR0,
	TRCIDR1,
	TRCIDR2,
	TRCIDR8,
	TRCAUTHSTATUS,
	/* Only an ETE has it. */
	TRCDEVARCH,
	/* No register, but the kernel's word on which counter the timestamps are of. */
	TIMESTAMP_SOURCE,
	UNIT_REGISTER_COUNT,
};

/* The bits of TRCCONFIGR. */
#define TRACES_ALL_TARGETS BIT(3)
#define TRACES_CYCLES BIT(4)
/* The kernel keeps the thread's id in the context register of its own exception level. */
#define TRACES_EL1_CONTEXT BIT(6)
#define TRACES_EL2_CONTEXT (BIT(7) | BIT(15))
#define TRACES_TIMESTAMPS BIT(11)
#define USES_RETURN_STACK BIT(12)

/* The counter that perf's clock is made from. */
#define TIMESTAMPS_OF_KERNEL 1

struct trace_unit {
	uint32_t cpu;
	bool is_ete;
	uint64_t registers[UNIT_REGISTER_COUNT];
};

struct coresight_info {
	uint32_t pmu_type;
	bool has_snapshots;
	VECTOR(struct trace_unit) units;
};

void coresight_info_deinit(struct coresight_info *info);
#define AUTO_CORESIGHT_INFO AUTO(coresight_info_deinit)

/* Both concern the words after the kind. What is read has at least one unit. */
MUST_CHECK struct error *coresight_info_read(struct span words, struct coresight_info *ret);
void coresight_info_put(const struct coresight_info *info, struct buffer *out);

bool coresight_info_has_snapshots(struct span words);

/* The first unit stands in for one that is not described. */
const struct trace_unit *coresight_unit_of(const struct coresight_info *info, uint32_t cpu);

/* Whether the unit's timestamps tell the time on perf's clock. */
static inline bool unit_tells_time(const struct trace_unit *unit)
{
	return unit->registers[TRCCONFIGR] & TRACES_TIMESTAMPS &&
	       unit->registers[TIMESTAMP_SOURCE] == TIMESTAMPS_OF_KERNEL;
}
