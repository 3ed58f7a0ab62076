/*
 * What one instruction does to memory, to the general registers and to the flow of control, in
 * terms that are the same for x86-64 and arm64. It is just enough to follow addresses. Registers
 * have their DWARF numbers.
 */
#pragma once

#include "common/binary/instructions/x86_decoder.h"

#define GENERAL_REGISTERS 32
#define NO_REGISTER 0xff
#define POINTER_SIZE 8

enum {
	X86_STACK_POINTER = 7,
	ARM64_STACK_REGISTER = 31,
};

enum index_width {
	INDEX_WHOLE,
	INDEX_UNSIGNED_32,
	INDEX_SIGNED_32,
};

/* base + index * scale + displacement. Either register may be NO_REGISTER. */
struct address_form {
	int64_t displacement;
	int32_t scale;
	uint8_t base;
	uint8_t index;
	uint8_t index_width;
	/* It counts from the instruction, so `displacement` is an address in the binary. */
	bool is_in_binary;
};

struct memory_access {
	bool reads;
	bool writes;
	bool is_atomic;
	/* False where general registers do not give the address, as in a gather. */
	bool has_address;
	uint16_t size;
	/* In terms of the registers before the instruction. */
	struct address_form address;
};

enum flow {
	FLOW_NEXT,
	FLOW_CALL,
	FLOW_CONDITIONAL,
	FLOW_JUMP,
	FLOW_INDIRECT_JUMP,
	/* A return or a trap. */
	FLOW_END,
};

/* What `destination` is set to. */
enum effect {
	EFFECT_NONE,
	/* `value`, whose index is also multiplied by the register `multiplier` if there is one. */
	EFFECT_COMPUTE,
	/* Some multiple of `value.scale`. */
	EFFECT_MULTIPLE,
	/* Either `value.base` or `value.index`. */
	EFFECT_CHOOSE,
	/* The word that is accessed; `second_destination`, if there is one, gets the next. */
	EFFECT_LOAD,
};

struct operation {
	uint64_t elf_vaddr;
	/* Where a direct jump leads. */
	uint64_t target_vaddr;
	struct memory_access access;
	struct address_form value;
	/* A BIT() for each register that may change, with all that a callee need not preserve. */
	uint32_t written;
	/* The register `stepped` moves by `step`, as in a push or a load that advances its base. */
	int32_t step;
	uint8_t stepped;
	uint8_t size;
	uint8_t flow;
	uint8_t effect;
	uint8_t destination, second_destination, multiplier;
	/* The result is made from parts of registers, and so is no pointer that they held. */
	bool is_narrow;
	bool is_nop;
	/* It takes long without a memory operand, as a division or a system call does. */
	bool is_slow;
	/* It retires together with a conditional jump that follows it. */
	bool fuses_with_jump;
	/* An interrupt can stop it half way, as with x86's `rep movs`. */
	bool repeats;
};

static inline bool operation_accesses_memory(const struct operation *operation)
{
	return operation->access.reads || operation->access.writes;
}

static inline bool operation_falls_through(const struct operation *operation)
{
	return operation->flow <= FLOW_CONDITIONAL;
}

static inline uint32_t register_bit(uint8_t number)
{
	return number < GENERAL_REGISTERS ? (uint32_t)BIT(number) : 0;
}

static inline struct address_form address_form_of(uint8_t base, int64_t displacement)
{
	return (struct address_form){ displacement, .base = base, .index = NO_REGISTER };
}

/* One that does nothing, for a decoder to fill in. */
static inline struct operation operation_at(uint64_t elf_vaddr, uint8_t size)
{
	return (struct operation){ .elf_vaddr = elf_vaddr,
				   .size = size,
				   .stepped = NO_REGISTER,
				   .destination = NO_REGISTER,
				   .second_destination = NO_REGISTER,
				   .multiplier = NO_REGISTER };
}

/* Each is false unless `code` begins with a whole instruction. */
bool x86_operation_decode(const struct x86_decoder *decoder, struct span code, uint64_t elf_vaddr,
			  struct operation *ret);
bool arm64_operation_decode(struct span code, uint64_t elf_vaddr, struct operation *ret);
