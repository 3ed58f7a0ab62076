#include "format/sources/spe_meaning.h"

/* The makers in the top byte of a MIDR. Microsoft's Cobalt is a Neoverse under another name. */
#define MIDR_MAKER_SHIFT 24
#define MAKER_ARM 0x41
#define MAKER_MICROSOFT 0x6d
#define INSTRUCTION_SIZE 4
/* PERF_MEM_SNOOPX_PEER, which older headers lack. */
#define SNOOPED_FROM_PEER (2ULL << PERF_MEM_SNOOPX_SHIFT)

#define HIT_IN(level, number) \
	(PERF_MEM_S(LVL, HIT) | PERF_MEM_S(LVL, level) | PERF_MEM_S(LVLNUM, number))
#define MISS_IN(level) (PERF_MEM_S(LVL, MISS) | PERF_MEM_S(LVL, level) | PERF_MEM_S(LVLNUM, level))
#define UNKNOWN_LEVEL (PERF_MEM_S(LVL, NA) | PERF_MEM_S(LVLNUM, NA))

enum arm_source {
	SOURCE_L1 = 0x0,
	SOURCE_L2 = 0x8,
	SOURCE_PEER_CORE = 0x9,
	SOURCE_LOCAL_CLUSTER = 0xa,
	SOURCE_SYSTEM_CACHE = 0xb,
	SOURCE_PEER_CLUSTER = 0xc,
	SOURCE_OTHER_CHIP = 0xd,
	SOURCE_DRAM = 0xe,
};

static const uint64_t arm_sources[] = {
	[SOURCE_L1] = HIT_IN(L1, L1) | PERF_MEM_S(SNOOP, NONE),
	[SOURCE_L2] = HIT_IN(L2, L2) | PERF_MEM_S(SNOOP, NONE),
	[SOURCE_PEER_CORE] = HIT_IN(L2, L2) | SNOOPED_FROM_PEER,
	[SOURCE_LOCAL_CLUSTER] = HIT_IN(L3, L3) | SNOOPED_FROM_PEER,
	[SOURCE_SYSTEM_CACHE] = HIT_IN(L3, L3) | PERF_MEM_S(SNOOP, HIT),
	[SOURCE_PEER_CLUSTER] = HIT_IN(L3, L3) | SNOOPED_FROM_PEER,
	[SOURCE_OTHER_CHIP] = UNKNOWN_LEVEL | PERF_MEM_S(REMOTE, REMOTE) | SNOOPED_FROM_PEER,
	[SOURCE_DRAM] = HIT_IN(LOC_RAM, RAM) | PERF_MEM_S(SNOOP, NONE),
};

bool spe_knows_sources_of(const char *cpuid)
{
	uint64_t maker = strtoull(cpuid ?: "", NULL, 16) >> MIDR_MAKER_SHIFT;
	return maker == MAKER_ARM || maker == MAKER_MICROSOFT;
}

/* The nearest cache that had the data, or else the furthest that is known to have lacked it. */
static uint64_t level_by_events(uint64_t events)
{
	if (events & SPE_L1_ACCESS && !(events & SPE_L1_REFILL))
		return HIT_IN(L1, L1);
	if (events & SPE_L2_ACCESS && !(events & SPE_L2_MISS))
		return HIT_IN(L2, L2);
	if (events & SPE_LAST_LEVEL_MISS)
		return MISS_IN(L3);
	if (events & SPE_LAST_LEVEL_ACCESS)
		return HIT_IN(L3, L3);
	if (events & SPE_L2_MISS)
		return MISS_IN(L2);
	return events & SPE_L1_REFILL ? MISS_IN(L1) : UNKNOWN_LEVEL;
}

uint64_t spe_data_source(const struct spe_record *record, bool knows_sources)
{
	if (record->class != SPE_LOAD_OR_STORE)
		return 0;
	bool is_store = record->subclass & SPE_ACCESS_IS_STORE;
	uint64_t bits = 0;
	if (knows_sources && !is_store && record->has_source &&
	    record->source < ARRAY_SIZE(arm_sources))
		bits = arm_sources[record->source];
	bits = bits ?: level_by_events(record->events) | PERF_MEM_S(SNOOP, NA);
	bits |= is_store ? PERF_MEM_S(OP, STORE) : PERF_MEM_S(OP, LOAD);
	if (record->events & SPE_REMOTE_ACCESS)
		bits |= PERF_MEM_S(REMOTE, REMOTE);
	if (record->events & SPE_TLB_WALK)
		bits |= PERF_MEM_S(TLB, WK) | PERF_MEM_S(TLB, MISS);
	else if (record->events & SPE_TLB_ACCESS)
		bits |= PERF_MEM_S(TLB, WK) | PERF_MEM_S(TLB, HIT);
	return bits;
}

static unsigned int branch_type(uint8_t subclass)
{
	bool is_indirect = subclass & SPE_BRANCH_IS_INDIRECT;
	if (subclass & SPE_BRANCH_IS_CONDITIONAL)
		return PERF_BR_COND;
	switch (subclass & (SPE_BRANCH_IS_CALL | SPE_BRANCH_IS_RETURN)) {
	case SPE_BRANCH_IS_CALL:
		return is_indirect ? PERF_BR_IND_CALL : PERF_BR_CALL;
	case SPE_BRANCH_IS_RETURN:
		return PERF_BR_RET;
	case SPE_BRANCH_IS_CALL | SPE_BRANCH_IS_RETURN:
		return is_indirect ? PERF_BR_IND : PERF_BR_UNCOND;
	default:
		/* This CPU does not tell a jump from a call or a return. */
		return PERF_BR_UNKNOWN;
	}
}

struct perf_branch_entry spe_branch(const struct spe_record *record)
{
	bool is_taken = !(record->events & SPE_NOT_TAKEN);
	bool is_mispredicted = record->events & SPE_MISPREDICTED;
	return (struct perf_branch_entry){
		.from = record->ip,
		.to = is_taken ? record->branch_target : record->ip + INSTRUCTION_SIZE,
		.mispred = is_mispredicted,
		.predicted = !is_mispredicted,
		.type = branch_type(record->subclass),
	};
}
