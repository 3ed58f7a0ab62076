/*
 * One function's machine code as operations, with the jumps between them, and from that the memory
 * access that a sample is to be charged to.
 *
 * An interrupt waits for the instruction that holds the CPU up, so a sample that is not precise
 * has the address of the one that follows. Which one ran before is clear in straight code. Where
 * paths meet, one that enters the innermost loop from above does not count, since the loop is
 * entered once and goes round many times. If several remain, the access is undecided.
 */
#pragma once

#include "common/base/vector.h"
#include "common/binary/elf/binary.h"
#include "common/binary/instructions/operation.h"

/* In place of an index. */
#define NO_STEP UINT32_MAX
#define UNDECIDED_STEP (UINT32_MAX - 1)

struct routine_step {
	struct operation operation;
	/* Where it jumps to, if that is in this routine. */
	uint32_t target;
	/* The list of the jumps that lead here, and this jump's successor in its own target's. */
	uint32_t first_jump_here, next_jump;
	/* The first and the last step of the innermost short loop around it. */
	uint32_t loop_start, loop_end;
	/* The step before runs on into this one: it is no jump, nor padding behind one. */
	bool follows_on;
};

/* A zeroed routine is empty, and can be loaded many times. */
struct routine {
	enum arch arch;
	VECTOR(struct routine_step) steps;
	struct buffer bytes;
	struct x86_decoder *decoder;
};

void routine_deinit(struct routine *routine);
#define AUTO_ROUTINE AUTO(routine_deinit)

/* Fails unless code of this architecture can be decoded. */
MUST_CHECK struct error *routine_prepare(struct routine *routine, enum arch arch);

/* Each decodes a function, as far as its bytes are instructions. */
MUST_CHECK struct error *routine_decode(struct routine *routine, enum arch arch, struct span code,
					uint64_t elf_vaddr);
MUST_CHECK struct error *routine_load(struct routine *routine, const struct binary *binary,
				      uint64_t file_offset, uint64_t size);

/* The step that begins at an address, or NO_STEP. */
uint32_t routine_find(const struct routine *routine, uint64_t elf_vaddr);

static inline uint8_t routine_stack_pointer(const struct routine *routine)
{
	return routine->arch == ARCH_X86_64 ? X86_STACK_POINTER : ARM64_STACK_REGISTER;
}

static inline bool step_starts_block(const struct routine_step *step)
{
	return !step->follows_on || step->first_jump_here != NO_STEP;
}

/*
 * The step whose access a sample at step `sampled` is charged to, if it is not precise: the one
 * before, or if that is quick and has no access, the sampled one. NO_STEP if neither has one.
 */
uint32_t routine_charged_access(const struct routine *routine, uint32_t sampled);

/* Whether a load is the first half of an update, such as `counter++` without a lock. */
bool routine_load_is_stored_back(const struct routine *routine, uint32_t load);
