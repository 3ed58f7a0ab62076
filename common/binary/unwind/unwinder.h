/*
 * Turns a sample's registers and stack snapshot into the addresses of its callers, for x86-64,
 * arm64 and 32-bit x86 on any host. It follows call frame information, and caches what that says
 * about each address as a compact rule. Where there is none it reads the instructions or
 * tries frame pointers, and says so.
 *
 * Each thread needs its own unwinder. Its memory is fixed, and a walk through ordinary code takes
 * no lock and allocates nothing.
 */
#pragma once

#include "common/binary/unwind/walk.h"

#define UNWIND_MAX_FRAMES 4096

struct unwind_frame {
	uint64_t runtime_addr;
	/*
	 * The sample or a signal stopped the code at this very address. Otherwise it is a return
	 * address, and the call that it stands for is one byte back.
	 */
	bool interrupted;
	/* Where its part of the stack begins, or 0 if that is not known. */
	uint64_t stack_pointer;
};

enum unwind_end {
	/* At the entry point of the program or thread. */
	UNWIND_COMPLETE,
	/* There too, but through code without unwind information: callers may be missing. */
	UNWIND_GUESSED,
	/* The stack goes on beyond the snapshot. */
	UNWIND_SNAPSHOT_TOO_SMALL,
	/* Nothing tells where the last frame's caller is. */
	UNWIND_NO_INFORMATION,
	UNWIND_TOO_DEEP,
};

struct unwind_result {
	/* Innermost first, and valid until the next walk. Empty if the sample has no registers. */
	const struct unwind_frame *frames;
	size_t count;
	enum unwind_end end;
	/* Where the snapshot lay, and the word beyond it that a rule needed, or 0. */
	uint64_t snapshot_start, snapshot_end, wanted_addr;
};

struct unwinder;

MUST_CHECK struct error *unwinder_create(struct unwinder **ret);
void unwinder_destroy(struct unwinder *unwinder);
DEFINE_AUTO_DESTROY(unwinder)

void unwinder_walk(struct unwinder *unwinder, const struct unwind_input *input,
		   struct unwind_result *ret);

/* The sample_regs_user to ask for, or 0 if stacks of that architecture cannot be unwound. */
uint64_t unwind_register_mask(enum arch arch);
