/*
 * What the unwinder knows about each architecture, and the state of one frame on it. Registers
 * have their DWARF numbers throughout.
 */
#pragma once

#include "common/base/arch.h"

#define MACHINE_MAX_REGISTERS 33
#define MACHINE_MAX_SAVED 12
/* In `from_perf`, a register that unwinding has no use for. */
#define MACHINE_UNUSED 0xff

/* arm64's pseudo-register for the vector length has this number in DWARF and in perf. */
#define ARM64_VG 46

/* A frame's registers, and the snapshot of the stack that they point into. */
struct frame_state {
	const struct machine *machine;
	uint64_t registers[MACHINE_MAX_REGISTERS];
	/* A bit for each register whose value is known. */
	uint64_t known;
	struct span stack;
	uint64_t stack_addr;
	/*
	 * A read has failed because the snapshot ends too soon, and the address of the last such.
	 */
	bool ran_out;
	uint64_t wanted_addr;
	/* The length of SVE vectors in 64-bit words, or 0 if it is not known. */
	uint8_t vector_granules;
};

enum rule_kind {
	/* The frame address is a register plus an offset, and saved registers lie near it. */
	RULE_OFFSETS,
	/* Anything else that call frame information can say: see cfi_evaluate(). */
	RULE_EXPRESSIONS,
	/* The entry point of a program or thread. */
	RULE_OUTERMOST,
	/* The kernel's signal frame is at the stack pointer. */
	RULE_SIGNAL_RETURN,
	/* No information, but the function begins by setting up a frame pointer. */
	RULE_FRAME_POINTER,
	/* As RULE_OFFSETS, but worked out from the instructions, and so to be checked. */
	RULE_INFERRED,
	/* An x86 PLT stub, which may have pushed a few words. */
	RULE_STUB,
	/* The function runs on another stack than its caller, to which only frame pointers lead. */
	RULE_OTHER_STACK,
	RULE_UNKNOWN,
};

/* The file offsets of some code without call frame information. */
struct code_range {
	uint64_t start;
	uint64_t size;
	/* One function, as opposed to everything between two known ones. */
	bool is_function;
};

/* How to get from a frame at one address to its caller. */
struct rule {
	uint8_t kind;
	/* The "caller" is the code that a signal interrupted. */
	bool signal_frame : 1;
	/* No call comes before this return address: it was planted, as for a coroutine. */
	bool follows_no_call : 1;
	/* It has a frame pointer, though the rule is in terms of the stack pointer. */
	bool keeps_frame_pointer : 1;
	uint8_t base_register;
	int32_t frame_offset;
	/* For each of machine.saved, its slot from the frame address, or 0 if unmoved. */
	int16_t slots[MACHINE_MAX_SAVED];
};

enum call_kind {
	CALL_NONE,
	CALL_DIRECT,
	CALL_INDIRECT,
	/* The code cannot be read. */
	CALL_UNREADABLE,
};

/* Code without call frame information, for an architecture to make sense of. */
struct bare_code {
	/* From the frame's address on. */
	struct span here;
	bool interrupted;
	bool in_plt;
	/* The start of its function, if that is known, and how far into it `here` is. */
	struct span prologue;
	uint64_t position;
	/* What comes before a return address. */
	enum call_kind call;
};

/* The longest call instruction. */
#define MACHINE_CALL_BYTES 8

struct machine {
	enum arch arch;
	uint8_t word_size;
	uint8_t program_counter, stack_pointer, frame_pointer;
	/* Calls leave the return address in saved[0], not on the stack. */
	bool has_link_register;
	/* The return address column, the frame pointer, then the others that calls preserve. */
	uint8_t saved[MACHINE_MAX_SAVED];
	uint8_t saved_count;
	/* By perf's register number. */
	uint8_t from_perf[MACHINE_MAX_REGISTERS];
	uint8_t perf_count;
	/* The sizes of address space to try when pointer authentication has signed an address. */
	uint8_t address_bits[5];

	/* Where the kernel's signal frame keeps the registers, from the stack pointer on. */
	uint16_t signal_registers_offset;
	/* The register in each word there. */
	uint8_t signal_registers[MACHINE_MAX_REGISTERS];
	uint8_t signal_register_count;

	/* Gives false unless the instructions leave no doubt. */
	bool (*recognize)(const struct bare_code *code, struct rule *ret);
	/*
	 * How many bytes of local variables a function's first instructions reserve. May be NULL.
	 */
	uint32_t (*locals_size)(struct span prologue);
	/* Whether `before` ends with a call, and for a direct one how far from there it goes. */
	enum call_kind (*decode_call)(const uint8_t before[MACHINE_CALL_BYTES], int64_t *ret);
	/* Whether `code` has a jump to the place `distance` bytes from its start. */
	bool (*jumps_to)(struct span code, int64_t distance);
};

extern const struct machine machine_x86_64, machine_x86_32, machine_arm64;

static inline bool frame_knows(const struct frame_state *state, uint64_t number)
{
	return number < MACHINE_MAX_REGISTERS && state->known & BIT(number);
}

static inline void frame_set(struct frame_state *state, uint8_t number, uint64_t value)
{
	state->registers[number] = value;
	state->known |= BIT(number);
}

/* Reads a word of the snapshot. */
static inline bool frame_read(struct frame_state *state, uint64_t runtime_addr, uint64_t *ret)
{
	uint64_t position = runtime_addr - state->stack_addr;
	size_t size = state->machine->word_size;
	if (position >= state->stack.size || state->stack.size - position < size) {
		/* Much further off is another stack, or no address at all: no snapshot would do. */
		if (position < 64 * MIB) {
			state->ran_out = true;
			state->wanted_addr = runtime_addr;
		}
		return false;
	}
	uint32_t narrow;
	if (size == sizeof(*ret)) {
		memcpy(ret, state->stack.data + position, sizeof(*ret));
	} else {
		memcpy(&narrow, state->stack.data + position, sizeof(narrow));
		*ret = narrow;
	}
	return true;
}

/* Whether `code` begins with the bytes of a string literal. */
#define CODE_STARTS_WITH(code, literal)        \
	((code).size >= sizeof(literal) - 1 && \
	 memcmp((code).data, literal, sizeof(literal) - 1) == 0)
