/*
 * The numbers and fixed structures of a perf.data file, for its reader and its writer.
 *
 * In file mode a header locates the attrs and the records, and a table after the records locates
 * the "features", which describe the machine. In pipe mode the header stops after `size`, and all
 * of these travel as records.
 */
#pragma once

#include "common/base/identity.h"
#include "common/base/perf_abi.h"

#define PERFDATA_MAGIC "PERFILE2"
#define PERFDATA_PIPE_HEADER_SIZE 16
#define PERFDATA_FEATURE_COUNT 256

struct perfdata_section {
	uint64_t offset;
	uint64_t size;
};

struct perfdata_header {
	char magic[8];
	uint64_t size;
	/* Of an attr and the section after it, which holds its ids. */
	uint64_t attr_size;
	struct perfdata_section attrs;
	struct perfdata_section data;
	struct perfdata_section event_types;
	uint64_t features[PERFDATA_FEATURE_COUNT / 64];
};

/* The records that tools add to the kernel's. */
enum perfdata_record_type {
	PERFDATA_FIRST_TOOL_RECORD = 64,
	PERFDATA_ATTR = 64,
	PERFDATA_EVENT_TYPE = 65,
	PERFDATA_TRACING_DATA = 66,
	PERFDATA_BUILD_ID = 67,
	PERFDATA_FINISHED_ROUND = 68,
	PERFDATA_ID_INDEX = 69,
	PERFDATA_AUXTRACE_INFO = 70,
	PERFDATA_AUXTRACE = 71,
	PERFDATA_STAT = 76,
	PERFDATA_EVENT_UPDATE = 78,
	PERFDATA_TIME_CONV = 79,
	PERFDATA_FEATURE = 80,
	PERFDATA_COMPRESSED = 81,
	PERFDATA_COMPRESSED2 = 83,
	PERFDATA_LAST_KNOWN_RECORD = 84,

	/* From here on, `misc` is the high half of the size. */
	SIMPLEPERF_FIRST_RECORD = 32768,
	SIMPLEPERF_KERNEL_SYMBOLS = 32769,
	SIMPLEPERF_DSO = 32770,
	SIMPLEPERF_SYMBOL = 32771,
	SIMPLEPERF_SPLIT = 32772,
	SIMPLEPERF_SPLIT_END = 32773,
	SIMPLEPERF_EVENT_ID = 32774,
	SIMPLEPERF_TRACING_DATA = 32777,
	SIMPLEPERF_LAST_KNOWN_RECORD = 32778,
};

enum perfdata_feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OSRELEASE = 4,
	FEATURE_VERSION = 5,
	FEATURE_ARCH = 6,
	FEATURE_NRCPUS = 7,
	FEATURE_CPUDESC = 8,
	FEATURE_CPUID = 9,
	FEATURE_CMDLINE = 11,
	FEATURE_EVENT_DESC = 12,
	FEATURE_BRANCH_STACK = 15,
	FEATURE_PMU_MAPPINGS = 16,
	FEATURE_GROUP_DESC = 17,
	FEATURE_AUXTRACE = 18,
	FEATURE_DIR_FORMAT = 24,
	FEATURE_COMPRESSED = 27,
	FEATURE_CLOCK_DATA = 29,
	FEATURE_SIMPLEPERF_FILES = 128,
	FEATURE_SIMPLEPERF_META = 129,
	FEATURE_SIMPLEPERF_FILES2 = 132,
};

/* The body of an AUXTRACE record. `size` bytes follow the record. */
struct perfdata_auxtrace {
	uint64_t size;
	uint64_t offset;
	uint64_t reference;
	uint32_t index;
	uint32_t tid;
	uint32_t cpu;
	uint32_t reserved;
};

/* The body of a BUILD_ID record, before the path. */
struct perfdata_build_id {
	uint32_t pid;
	uint8_t bytes[20];
	/* Valid with BUILD_ID_HAS_SIZE in `misc`. */
	uint8_t size;
	uint8_t reserved[3];
};

#define BUILD_ID_HAS_SIZE 0x8000

/* Whether perf's records have a place for this identity. */
static inline bool perfdata_holds(const struct identity *identity)
{
	return identity->kind == IDENTITY_BUILD_ID && identity->size <= 20;
}

/* In the `misc` of LOST_SAMPLES: the user's --filter dropped them. */
#define LOST_BY_BPF_FILTER 0x8000

/* An item of an ID_INDEX record. */
struct perfdata_id_entry {
	uint64_t id;
	uint64_t index;
	uint64_t cpu;
	uint64_t tid;
};

/* The path of the kernel's mapping is this, then the symbol whose address is its offset. */
#define PERFDATA_KERNEL_NAME "[kernel.kallsyms]"

/* One more than the highest CPU number. */
#define PROPERTY_CPUS_POSSIBLE "cpus.possible"
