/* One walk up a stack: shared by the steps that follow rules and the steps that guess. */
#pragma once

#include "common/binary/unwind/cfi.h"

/* What is mapped at a runtime address. */
struct unwind_code {
	/* NULL for JIT code, and for a file that could not be opened. */
	struct cfi *cfi;
	uint64_t file_offset;
	/* Filled in by the walk. */
	uint64_t runtime_addr;
};

struct unwind_input {
	/* Of the process: ARCH_X86_32 for PERF_SAMPLE_REGS_ABI_32 on x86-64. */
	enum arch arch;
	/* The event's sample_regs_user, and the sample's value for each of its bits. */
	uint64_t register_mask;
	struct span registers;
	/* The part of the snapshot that the kernel filled, which starts at the stack pointer. */
	struct span stack;
	/* What the kernel found by frame pointers, the sampled address first: see chain.h. */
	struct span chain;
	/* Gives false if no code is mapped at the address. */
	bool (*locate)(void *context, uint64_t runtime_addr, struct unwind_code *ret);
	/* May be NULL. Gives the rule for an address in generated code, if its JIT has told it. */
	bool (*find_generated_rule)(void *context, const struct machine *machine,
				    uint64_t runtime_addr, struct rule *ret);
	void *context;
	/* 0 means UNWIND_MAX_FRAMES. */
	size_t max_frames;
};

struct walk {
	const struct unwind_input *input;
	struct frame_state state;
	/* The current frame. For a return address, `code` is that of the byte before. */
	struct unwind_code code;
	/* The same for the frame before. */
	struct unwind_code callee;
	bool interrupted;
	/* A guess can find the caller without finding the size of the frame. */
	bool stack_pointer_is_lower_bound;
	/* The last step cannot have left out a caller. */
	bool step_is_certain;
};

/* Finds the code at `*runtime_addr`, and strips a pointer authentication code off it. */
bool walk_locate(const struct walk *walk, bool interrupted, uint64_t *runtime_addr,
		 struct unwind_code *ret);

/* Each turns the state into the likely caller's, or leaves the registers alone and gives false. */
bool guess_by_frame_pointer(struct walk *walk);
bool guess_past_trampoline(struct walk *walk);
bool guess_past_stub(struct walk *walk);
bool guess_without_rule(struct walk *walk);

/* Whether the word points just behind a call. */
bool guess_is_return_address(const struct walk *walk, uint64_t word);
/* Searches the stack below `end_addr` for the return address of a call of the present function. */
bool guess_return_slot(const struct walk *walk, uint64_t end_addr, uint64_t *ret);

/*
 * Of a sleeping thread, /proc tells only the stack pointer and the address. This works out the
 * frame pointer of a function whose `rule` needs it, or gives false.
 */
bool guess_frame_pointer(struct walk *walk, const struct rule *rule);
