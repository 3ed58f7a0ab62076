/*
 * Turns an A64 instruction into an operation. The classes and fields are those of the encoding
 * index in Arm's Architecture Reference Manual. What is not told apart here is taken to change
 * every register that it may name.
 */
#include "common/binary/instructions/operation.h"

#define INSTRUCTION_SIZE 4
/* x0 to x18, and the link register. */
#define CALLER_SAVED 0x4007ffff
#define ADRP_PAGE_SIZE 4096
#define LARGEST_SHIFT 30

static uint32_t field(uint32_t word, unsigned int high, unsigned int low)
{
	return word >> low & (uint32_t)(BIT(high - low + 1) - 1);
}

static int64_t signed_field(uint32_t word, unsigned int high, unsigned int low)
{
	int64_t sign = (int64_t)BIT(high - low);
	return (field(word, high, low) ^ sign) - sign;
}

static bool is_set(uint32_t word, unsigned int bit)
{
	return word & BIT(bit);
}

/* A register field's last number means the stack pointer in some places, and zero in the rest. */
static uint8_t register_or_stack(uint32_t word, unsigned int low)
{
	return field(word, low + 4, low);
}

static uint8_t register_or_zero(uint32_t word, unsigned int low)
{
	uint8_t number = register_or_stack(word, low);
	return number == ARM64_STACK_REGISTER ? NO_REGISTER : number;
}

/* Where the register fields begin: Rd or Rt, Rn, Ra or Rt2, and Rm or Rs. */
enum {
	RD = 0,
	RN = 5,
	RA = 10,
	RM = 16
};

static void set_result(struct operation *operation, uint8_t destination, enum effect effect,
		       struct address_form value)
{
	operation->written |= register_bit(destination);
	operation->destination = destination;
	operation->effect = destination == NO_REGISTER ? EFFECT_NONE : effect;
	operation->value = value;
}

static struct address_form indexed(uint8_t base, uint8_t index, int32_t scale)
{
	return (struct address_form){ .base = base, .index = index, .scale = scale };
}

static struct address_form in_binary(uint64_t elf_vaddr)
{
	struct address_form form = address_form_of(NO_REGISTER, (int64_t)elf_vaddr);
	form.is_in_binary = true;
	return form;
}

static void decode_bitfield(uint32_t word, struct operation *operation)
{
	uint32_t width = is_set(word, 31) ? 64 : 32;
	uint32_t rotation = field(word, 21, 16), last_bit = field(word, 15, 10);
	uint32_t shift = rotation ? width - rotation : 0;
	bool inserts = field(word, 30, 29) == 1;
	bool shifts_left = rotation ? last_bit < rotation : last_bit >= 31;
	operation->is_narrow = true;
	if (!inserts && shifts_left && shift <= LARGEST_SHIFT)
		set_result(operation, register_or_zero(word, RD), EFFECT_COMPUTE,
			   indexed(NO_REGISTER, register_or_zero(word, RN), 1 << shift));
}

/* An `and` with a run of ones leaves a multiple of the run's lowest bit. */
static void decode_mask(uint32_t word, struct operation *operation)
{
	bool sets_flags = field(word, 30, 29) == 3, is_and = sets_flags || !field(word, 30, 29);
	uint32_t width = is_set(word, 22) ? 64 : 32, rotation = field(word, 21, 16);
	bool is_one_run = (is_set(word, 22) || !is_set(word, 15)) && field(word, 15, 10) < rotation;
	uint32_t zeros = is_and && is_one_run && rotation < width ? width - rotation : 0;
	set_result(operation, sets_flags ? register_or_zero(word, RD) : register_or_stack(word, RD),
		   EFFECT_MULTIPLE,
		   indexed(NO_REGISTER, NO_REGISTER, 1 << MIN(zeros, LARGEST_SHIFT)));
}

static void decode_immediate_arithmetic(uint32_t word, struct operation *operation)
{
	uint8_t destination = register_or_zero(word, RD);
	operation->written = register_bit(destination);
	operation->is_narrow = !is_set(word, 31);
	uint32_t class = field(word, 25, 23);
	if (class <= 1) {
		uint64_t distance = signed_field(word, 23, 5) * 4 + field(word, 30, 29);
		uint64_t page = operation->elf_vaddr / ADRP_PAGE_SIZE + distance;
		operation->is_narrow = false;
		set_result(operation, destination, EFFECT_COMPUTE,
			   in_binary(is_set(word, 31) ? page * ADRP_PAGE_SIZE
						      : operation->elf_vaddr + distance));
	} else if (class == 2) {
		int64_t amount = (int64_t)field(word, 21, 10) << (is_set(word, 22) ? 12 : 0);
		set_result(operation, is_set(word, 29) ? destination : register_or_stack(word, RD),
			   EFFECT_COMPUTE,
			   address_form_of(register_or_stack(word, RN),
					   is_set(word, 30) ? -amount : amount));
	} else if (class == 4) {
		decode_mask(word, operation);
	} else if (class == 5 && field(word, 30, 29) == 2) { /* movz */
		uint64_t number = (uint64_t)field(word, 20, 5) << 16 * field(word, 22, 21);
		set_result(operation, destination, EFFECT_COMPUTE,
			   address_form_of(NO_REGISTER, (int64_t)number));
	} else if (class == 6) {
		decode_bitfield(word, operation);
	}
}

static void decode_register_sum(uint32_t word, struct operation *operation)
{
	bool is_extended = is_set(word, 21);
	uint32_t shift = is_extended ? field(word, 12, 10) : field(word, 15, 10);
	if (shift > LARGEST_SHIFT || (!is_extended && field(word, 23, 22)))
		return;
	bool may_set_stack = is_extended && !is_set(word, 29);
	set_result(operation,
		   may_set_stack ? register_or_stack(word, RD) : register_or_zero(word, RD),
		   EFFECT_COMPUTE,
		   indexed(is_extended ? register_or_stack(word, RN) : register_or_zero(word, RN),
			   register_or_zero(word, RM), (is_set(word, 30) ? -1 : 1) * (1 << shift)));
}

static void decode_register_arithmetic(uint32_t word, struct operation *operation)
{
	if ((word & 0x1fe00000) == 0x1a400000) /* ccmp and ccmn */
		return;
	uint8_t destination = register_or_zero(word, RD);
	uint8_t first = register_or_zero(word, RN), second = register_or_zero(word, RM);
	operation->written = register_bit(destination);
	operation->is_narrow = !is_set(word, 31);
	operation->is_slow = (word & 0x7fe0f800) == 0x1ac00800; /* udiv and sdiv */
	if ((word & 0x7fe0ffe0) == 0x2a0003e0) {		/* mov */
		set_result(operation, destination, EFFECT_COMPUTE, address_form_of(second, 0));
	} else if ((word & 0x1f000000) == 0x0b000000) {
		decode_register_sum(word, operation);
	} else if ((word & 0x7fe00c00) == 0x1a800000) { /* csel */
		set_result(operation, destination, EFFECT_CHOOSE, indexed(first, second, 1));
	} else if ((word & 0x7f408000) == 0x1b000000 && second != NO_REGISTER) { /* madd, maddl */
		set_result(operation, destination, EFFECT_COMPUTE,
			   indexed(register_or_zero(word, RA), first, 1));
		operation->multiplier = second;
	}
}

static void set_jump(struct operation *operation, enum flow flow, int64_t instructions)
{
	operation->flow = flow;
	operation->target_vaddr = operation->elf_vaddr + instructions * INSTRUCTION_SIZE;
}

static void decode_branch_or_system(uint32_t word, struct operation *operation)
{
	if ((word & 0x7c000000) == 0x14000000) {
		set_jump(operation, is_set(word, 31) ? FLOW_CALL : FLOW_JUMP,
			 signed_field(word, 25, 0));
	} else if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) {
		set_jump(operation, FLOW_CONDITIONAL, signed_field(word, 23, 5));
	} else if ((word & 0x7e000000) == 0x36000000) { /* tbz and tbnz */
		set_jump(operation, FLOW_CONDITIONAL, signed_field(word, 18, 5));
	} else if ((word & 0xfe000000) == 0xd6000000) {
		uint32_t kind = field(word, 23, 21);
		operation->flow = kind == 0 ? FLOW_INDIRECT_JUMP : kind == 1 ? FLOW_CALL : FLOW_END;
	} else if ((word & 0xffe00000) == 0xd4000000) { /* svc */
		operation->written = register_bit(0);
		operation->is_slow = true;
	} else if ((word & 0xff000000) == 0xd4000000) { /* brk */
		operation->flow = FLOW_END;
	} else if ((word & 0xffe00000) == 0xd5200000) { /* mrs */
		operation->written = register_bit(register_or_zero(word, RD));
	}
	operation->is_nop = word == 0xd503201f;
	operation->is_slow |= (word & 0xfffff01f) == 0xd503301f; /* barriers */
	if (operation->flow == FLOW_CALL)
		operation->written = CALLER_SAVED;
}

static void set_access(struct operation *operation, bool is_load, uint32_t size,
		       struct address_form address)
{
	operation->access = (struct memory_access){ .reads = is_load,
						    .writes = !is_load,
						    .has_address = true,
						    .size = size,
						    .address = address };
}

static struct address_form from_base(uint32_t word, int64_t displacement)
{
	return address_form_of(register_or_stack(word, RN), displacement);
}

static void set_atomic(struct operation *operation)
{
	operation->access.reads = operation->access.writes = operation->access.is_atomic = true;
}

static void set_loaded(uint32_t word, struct operation *operation, uint32_t size)
{
	bool is_vector = is_set(word, 26);
	if (operation->access.reads && !is_vector)
		set_result(operation, register_or_zero(word, RD),
			   size == POINTER_SIZE ? EFFECT_LOAD : EFFECT_NONE, operation->value);
}

/* The base advances by the displacement, before the access or after it. */
static void write_back(struct operation *operation, bool is_after)
{
	struct address_form *address = &operation->access.address;
	operation->stepped = address->base;
	operation->step = (int32_t)address->displacement;
	operation->written |= register_bit(address->base);
	if (is_after)
		address->displacement = 0;
}

static void decode_pair(uint32_t word, struct operation *operation)
{
	uint32_t width = field(word, 31, 30);
	uint32_t size = is_set(word, 26) ? 4U << width : width == 2 ? 8 : 4;
	set_access(operation, is_set(word, 22), 2 * size,
		   from_base(word, signed_field(word, 21, 15) * size));
	set_loaded(word, operation, size);
	if (is_set(word, 22) && !is_set(word, 26)) {
		operation->second_destination = register_or_zero(word, RA);
		operation->written |= register_bit(operation->second_destination);
	}
	if (is_set(word, 23))
		write_back(operation, !is_set(word, 24));
}

/* Exclusive and ordered accesses, and compare-and-swap. */
static void decode_exclusive(uint32_t word, struct operation *operation)
{
	bool is_ordered = is_set(word, 23), is_load = is_set(word, 22);
	bool is_pair = is_set(word, 21) && !is_ordered;
	bool compares = is_set(word, 21) && (is_ordered || !is_set(word, 31));
	uint32_t size = is_pair ? 8U << field(word, 30, 30) : 1U << field(word, 31, 30);
	uint32_t status = register_bit(register_or_zero(word, RM));
	set_access(operation, is_load, size, from_base(word, 0));
	if (compares)
		operation->written = (is_pair ? status | status << 1 : status) &
				     ~register_bit(ARM64_STACK_REGISTER);
	else if (!is_load)
		operation->written = is_ordered ? 0 : status;
	else if (is_pair)
		operation->written = register_bit(register_or_zero(word, RD)) |
				     register_bit(register_or_zero(word, RA));
	else
		set_loaded(word, operation, size);
	if (compares || !is_ordered)
		set_atomic(operation);
}

static struct address_form register_offset(uint32_t word, uint32_t size)
{
	struct address_form form = indexed(register_or_stack(word, RN), register_or_zero(word, RM),
					   is_set(word, 12) ? (int32_t)size : 1);
	if (!is_set(word, 13))
		form.index_width = is_set(word, 15) ? INDEX_SIGNED_32 : INDEX_UNSIGNED_32;
	return form;
}

static void decode_single(uint32_t word, struct operation *operation)
{
	bool is_vector = is_set(word, 26);
	uint32_t kind = field(word, 23, 22), mode = field(word, 11, 10);
	uint32_t size = is_vector && kind >= 2 ? 16 : 1U << field(word, 31, 30);
	bool is_load = is_vector ? kind & 1 : kind != 0;
	bool is_prefetch = !is_vector && size == 8 && kind == 2;
	if ((word & 0x39000000) == 0x39000000) {
		set_access(operation, is_load, size,
			   from_base(word, (int64_t)field(word, 21, 10) * size));
	} else if (!is_set(word, 21)) {
		set_access(operation, is_load, size, from_base(word, signed_field(word, 20, 12)));
		if (mode & 1)
			write_back(operation, mode == 1);
	} else if (mode == 2) {
		set_access(operation, is_load, size, register_offset(word, size));
	} else {
		is_prefetch = false;
		set_access(operation, true, 1U << field(word, 31, 30), from_base(word, 0));
		if (mode) { /* ldraa, whose base is signed */
			operation->access.has_address = false;
			operation->written = register_bit(register_or_stack(word, RN));
		} else if (field(word, 15, 12) != 0xc) { /* all but ldapr */
			set_atomic(operation);
		}
	}
	if (!is_prefetch)
		set_loaded(word, operation, size);
}

/* ld1 to ld4, and st1 to st4. */
static void decode_vector_structure(uint32_t word, struct operation *operation)
{
	static const uint8_t register_counts[16] = { 4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2 };
	uint32_t size = register_counts[field(word, 15, 12)] * (is_set(word, 30) ? 16 : 8);
	if (is_set(word, 24)) {
		uint32_t lane = field(word, 15, 14);
		lane = lane == 3 ? field(word, 11, 10) : lane + (lane == 2 && is_set(word, 10));
		size = (2 * field(word, 13, 13) + field(word, 21, 21) + 1) << lane;
	}
	bool steps_by_size = is_set(word, 23) && register_or_zero(word, RM) == NO_REGISTER;
	set_access(operation, is_set(word, 22), MAX(size, 1),
		   from_base(word, steps_by_size ? size : 0));
	if (steps_by_size)
		write_back(operation, true);
	else if (is_set(word, 23))
		operation->written = register_bit(register_or_stack(word, RN));
}

static void decode_memory(uint32_t word, struct operation *operation)
{
	if ((word & 0x3a000000) == 0x28000000) {
		decode_pair(word, operation);
	} else if ((word & 0x3a000000) == 0x38000000 || (word & 0x3f200c00) == 0x19000000) {
		decode_single(word, operation);
	} else if ((word & 0x3f000000) == 0x08000000) {
		decode_exclusive(word, operation);
	} else if ((word & 0xbe000000) == 0x0c000000) {
		decode_vector_structure(word, operation);
	} else if ((word & 0x3b000000) == 0x18000000) { /* a literal */
		uint32_t width = field(word, 31, 30);
		uint32_t size = is_set(word, 26) ? 4U << width : width == 1 ? 8 : 4;
		set_access(operation, true, size,
			   in_binary(operation->elf_vaddr +
				     signed_field(word, 23, 5) * INSTRUCTION_SIZE));
		set_loaded(word, operation, size);
	} else {
		operation->access.reads = true;
		operation->written = register_bit(register_or_zero(word, RD)) |
				     register_bit(register_or_stack(word, RN)) |
				     register_bit(register_or_zero(word, RM));
	}
}

/*
 * Of the floating-point and vector instructions, only moves and conversions set a general register.
 */
static void decode_vector_arithmetic(uint32_t word, struct operation *operation)
{
	uint32_t opcode = field(word, 18, 16);
	bool converts = (word & 0x5f000000) == 0x1e000000 &&
			(!is_set(word, 21) || !field(word, 15, 10)) && opcode != 2 && opcode != 3 &&
			opcode != 7;
	if (converts || (word & 0xbfe0ec00) == 0x0e002c00) /* smov and umov */
		operation->written = register_bit(register_or_zero(word, RD));
	operation->is_slow = (word & 0xff20fc00) == 0x1e201800 || /* fdiv */
			     (word & 0xff3ffc00) == 0x1e21c000;	  /* fsqrt */
}

bool arm64_operation_decode(struct span code, uint64_t elf_vaddr, struct operation *ret)
{
	uint32_t word;
	if (code.size < sizeof(word))
		return false;
	memcpy(&word, code.data, sizeof(word));
	*ret = operation_at(elf_vaddr, INSTRUCTION_SIZE);
	uint32_t group = field(word, 28, 25);
	if ((group & 0xe) == 0x8)
		decode_immediate_arithmetic(word, ret);
	else if ((group & 0xe) == 0xa)
		decode_branch_or_system(word, ret);
	else if ((group & 0x5) == 0x4)
		decode_memory(word, ret);
	else if ((group & 0x7) == 0x5)
		decode_register_arithmetic(word, ret);
	else if ((group & 0x7) == 0x7)
		decode_vector_arithmetic(word, ret);
	else if (is_set(word, 31)) /* SVE's and SME's accesses */
		ret->access.reads = true;
	else
		ret->written = register_bit(register_or_stack(word, RD));
	return true;
}
