/*
 * The packets of Arm's Statistical Profiling Extension. The CPU follows one operation in so many
 * through its pipeline, and writes a record of it: a run of packets, which an end packet or a
 * timestamp closes. There are no sync points, so after damage a record is known by its shape.
 */
#pragma once

#include "common/base/cursor.h"

/* The architecture allows no larger record. */
#define SPE_MAX_RECORD_SIZE 2048

enum spe_class {
	SPE_OTHER,
	SPE_LOAD_OR_STORE,
	SPE_BRANCH,
};

/* Bits of `subclass`, whose meaning depends on the class. */
#define SPE_ACCESS_IS_STORE BIT(0)
#define SPE_BRANCH_IS_CONDITIONAL BIT(0)
#define SPE_BRANCH_IS_INDIRECT BIT(1)
/* Later CPUs set one of these two. Both together say that the branch is neither. */
#define SPE_BRANCH_IS_CALL BIT(3)
#define SPE_BRANCH_IS_RETURN BIT(4)

enum spe_event {
	SPE_L1_ACCESS = 1 << 2,
	SPE_L1_REFILL = 1 << 3,
	SPE_TLB_ACCESS = 1 << 4,
	SPE_TLB_WALK = 1 << 5,
	SPE_NOT_TAKEN = 1 << 6,
	SPE_MISPREDICTED = 1 << 7,
	SPE_LAST_LEVEL_ACCESS = 1 << 8,
	SPE_LAST_LEVEL_MISS = 1 << 9,
	SPE_REMOTE_ACCESS = 1 << 10,
	SPE_L2_ACCESS = 1 << 19,
	SPE_L2_MISS = 1 << 20,
};

/* What a record lacks is 0. Addresses are whole, without tags. */
struct spe_record {
	uint64_t ip;
	bool is_in_kernel;
	enum spe_class class;
	uint8_t subclass;
	/* Bits of enum spe_event. */
	uint64_t events;
	/* The cycles from the operation's dispatch to its completion. */
	uint32_t latency;
	uint64_t branch_target;
	uint64_t data_addr;
	uint64_t physical_addr;
	/* Where a load found its data, in the encoding of the CPU's maker. */
	bool has_source;
	uint64_t source;
	/* The kernel puts the thread's id into the context register, if it was built to. */
	bool has_context;
	uint32_t context;
	/* In ticks of the system counter. */
	uint64_t timestamp;
};

enum spe_result {
	SPE_FOUND_RECORD,
	/* The cursor has moved on to where the next record may begin. */
	SPE_FOUND_DAMAGE,
	/* What the cursor has left, if anything, is the beginning of a record. */
	SPE_FOUND_END,
};

enum spe_result spe_next_record(struct cursor *cur, struct spe_record *ret);
/* Moves on to where a record may begin, for damage that goes on from an earlier piece. */
void spe_skip_damage(struct cursor *cur);
