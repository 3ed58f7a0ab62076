/* Turns what Zydis says of an x86-64 instruction into an operation. */
#include "common/binary/instructions/operation.h"

#if HAVE_ZYDIS
/* rax, rdx, rcx, rsi, rdi, and r8 to r11. */
#define CALLER_SAVED 0x0f37
#define LARGEST_SHIFT 30

struct translation {
	const struct x86_decoder *decoder;
	struct x86_instruction instruction;
	struct operation *operation;
};

static uint8_t dwarf_number(const struct translation *translation, ZydisRegister part)
{
	static const uint8_t numbers[] = { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 };
	size_t position =
		(size_t)x86_whole_register(translation->decoder, part) - ZYDIS_REGISTER_RAX;
	return position < ARRAY_SIZE(numbers) ? numbers[position] : NO_REGISTER;
}

/* The general register that is a written-out operand, if it has at least 32 bits. */
static uint8_t register_operand(const struct translation *translation, size_t position)
{
	const ZydisDecodedOperand *operand = &translation->instruction.operands[position];
	return position < translation->instruction.form.operand_count_visible &&
			       operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->size >= 32
		       ? dwarf_number(translation, operand->reg.value)
		       : NO_REGISTER;
}

static bool immediate_operand(const struct translation *translation, size_t position, int64_t *ret)
{
	const ZydisDecodedOperand *operand = &translation->instruction.operands[position];
	if (position >= translation->instruction.form.operand_count_visible ||
	    operand->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return false;
	*ret = operand->imm.value.s;
	return true;
}

static struct address_form form_of(const struct translation *translation,
				   const ZydisDecodedOperand *operand)
{
	const struct operation *operation = translation->operation;
	struct address_form form = { operand->mem.disp.value, operand->mem.scale,
				     dwarf_number(translation, operand->mem.base),
				     .index = dwarf_number(translation, operand->mem.index) };
	form.is_in_binary = operand->mem.base == ZYDIS_REGISTER_RIP;
	if (form.is_in_binary)
		form.displacement =
			(int64_t)(operation->elf_vaddr + operation->size + form.displacement);
	return form;
}

static void describe_access(const struct translation *translation,
			    const ZydisDecodedOperand *operand)
{
	const ZydisDecodedInstruction *form = &translation->instruction.form;
	bool is_thread_local = operand->mem.segment == ZYDIS_REGISTER_FS ||
			       operand->mem.segment == ZYDIS_REGISTER_GS;
	translation->operation->access = (struct memory_access){
		.reads = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ,
		.writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE,
		.is_atomic = form->attributes & ZYDIS_ATTRIB_HAS_LOCK ||
			     form->mnemonic == ZYDIS_MNEMONIC_XCHG,
		.has_address = operand->mem.type == ZYDIS_MEMOP_TYPE_MEM && !is_thread_local &&
			       form->address_width == 64,
		.size = MAX(operand->size / 8, 1),
		.address = form_of(translation, operand),
	};
}

/* What push, pop, call and ret do to the stack is implied, and counts as no access. */
static void describe_operands(const struct translation *translation)
{
	const struct x86_instruction *instruction = &translation->instruction;
	for (size_t i = 0; i < instruction->form.operand_count; i++) {
		const ZydisDecodedOperand *operand = &instruction->operands[i];
		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			translation->operation->written |=
				register_bit(dwarf_number(translation, operand->reg.value));
		else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
			 operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN &&
			 i < instruction->form.operand_count_visible)
			describe_access(translation, operand);
	}
}

static void describe_flow(const struct translation *translation)
{
	struct operation *operation = translation->operation;
	const ZydisDecodedInstruction *form = &translation->instruction.form;
	int64_t distance = 0;
	bool is_direct = immediate_operand(translation, 0, &distance);
	operation->target_vaddr = operation->elf_vaddr + operation->size + distance;
	if (form->meta.category == ZYDIS_CATEGORY_CALL) {
		operation->flow = FLOW_CALL;
		operation->written = CALLER_SAVED;
	} else if (form->meta.category == ZYDIS_CATEGORY_COND_BR && is_direct) {
		operation->flow = FLOW_CONDITIONAL;
	} else if (form->meta.category == ZYDIS_CATEGORY_UNCOND_BR) {
		operation->flow = is_direct ? FLOW_JUMP : FLOW_INDIRECT_JUMP;
	} else if (form->meta.category == ZYDIS_CATEGORY_RET ||
		   form->mnemonic == ZYDIS_MNEMONIC_UD2 || form->mnemonic == ZYDIS_MNEMONIC_INT3) {
		operation->flow = FLOW_END;
	} else if (form->mnemonic == ZYDIS_MNEMONIC_SYSCALL) {
		operation->written |= register_bit(0);
	}
}

static bool is_slow(ZydisMnemonic mnemonic)
{
	static const ZydisMnemonic slow[] = {
		ZYDIS_MNEMONIC_DIV,	ZYDIS_MNEMONIC_IDIV,	ZYDIS_MNEMONIC_DIVSS,
		ZYDIS_MNEMONIC_DIVSD,	ZYDIS_MNEMONIC_DIVPS,	ZYDIS_MNEMONIC_DIVPD,
		ZYDIS_MNEMONIC_VDIVSS,	ZYDIS_MNEMONIC_VDIVSD,	ZYDIS_MNEMONIC_VDIVPS,
		ZYDIS_MNEMONIC_VDIVPD,	ZYDIS_MNEMONIC_SQRTSS,	ZYDIS_MNEMONIC_SQRTSD,
		ZYDIS_MNEMONIC_VSQRTSS, ZYDIS_MNEMONIC_VSQRTSD, ZYDIS_MNEMONIC_PAUSE,
		ZYDIS_MNEMONIC_SYSCALL, ZYDIS_MNEMONIC_MFENCE,	ZYDIS_MNEMONIC_LFENCE,
		ZYDIS_MNEMONIC_RDTSC,	ZYDIS_MNEMONIC_RDTSCP,	ZYDIS_MNEMONIC_CPUID,
	};
	for (size_t i = 0; i < ARRAY_SIZE(slow); i++) {
		if (slow[i] == mnemonic)
			return true;
	}
	return false;
}

static enum effect describe_move(const struct translation *translation)
{
	struct operation *operation = translation->operation;
	operation->value = address_form_of(register_operand(translation, 1), 0);
	if (operation->access.reads)
		return operation->access.size == POINTER_SIZE ? EFFECT_LOAD : EFFECT_NONE;
	bool is_known = operation->value.base != NO_REGISTER ||
			immediate_operand(translation, 1, &operation->value.displacement);
	return is_known ? EFFECT_COMPUTE : EFFECT_NONE;
}

static enum effect describe_sum(const struct translation *translation, int sign)
{
	struct address_form *value = &translation->operation->value;
	value->index = register_operand(translation, 1);
	value->scale = sign;
	if (value->index != NO_REGISTER)
		return EFFECT_COMPUTE;
	if (!immediate_operand(translation, 1, &value->displacement))
		return EFFECT_NONE;
	value->displacement *= sign;
	return EFFECT_COMPUTE;
}

static enum effect describe_product(struct operation *operation, uint8_t source, int64_t factor)
{
	operation->value =
		(struct address_form){ 0, (int32_t)factor, NO_REGISTER, .index = source };
	return source != NO_REGISTER && factor ? EFFECT_COMPUTE : EFFECT_NONE;
}

/* `value` starts as the destination itself. */
static enum effect describe_arithmetic(const struct translation *translation)
{
	struct operation *operation = translation->operation;
	ZydisMnemonic mnemonic = translation->instruction.form.mnemonic;
	uint8_t source = register_operand(translation, 1);
	int64_t number = 0;
	switch (mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVSXD:
		return describe_move(translation);
	case ZYDIS_MNEMONIC_LEA:
		operation->value = form_of(translation, &translation->instruction.operands[1]);
		return EFFECT_COMPUTE;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
		return describe_sum(translation, mnemonic == ZYDIS_MNEMONIC_ADD ? 1 : -1);
	case ZYDIS_MNEMONIC_INC:
	case ZYDIS_MNEMONIC_DEC:
		operation->value.displacement = mnemonic == ZYDIS_MNEMONIC_INC ? 1 : -1;
		return EFFECT_COMPUTE;
	case ZYDIS_MNEMONIC_XOR:
		operation->value.base = NO_REGISTER;
		return source == operation->destination ? EFFECT_COMPUTE : EFFECT_NONE;
	case ZYDIS_MNEMONIC_SHL:
		if (!immediate_operand(translation, 1, &number) || (uint64_t)number > LARGEST_SHIFT)
			return EFFECT_NONE;
		return describe_product(operation, operation->destination, (int64_t)BIT(number));
	case ZYDIS_MNEMONIC_IMUL:
		if (immediate_operand(translation, 2, &number))
			return describe_product(operation, source, number);
		operation->multiplier = operation->destination;
		return describe_product(operation, source, 1);
	case ZYDIS_MNEMONIC_AND:
		if (!immediate_operand(translation, 1, &number) || !number)
			return EFFECT_NONE;
		operation->value.scale = 1 << MIN(__builtin_ctzll(number), LARGEST_SHIFT);
		return EFFECT_MULTIPLE;
	default:
		operation->value.index = source;
		return translation->instruction.form.meta.category == ZYDIS_CATEGORY_CMOV &&
				       source != NO_REGISTER
			       ? EFFECT_CHOOSE
			       : EFFECT_NONE;
	}
}

static void describe_effect(const struct translation *translation)
{
	struct operation *operation = translation->operation;
	ZydisMnemonic mnemonic = translation->instruction.form.mnemonic;
	if (mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_POP) {
		operation->stepped = X86_STACK_POINTER;
		operation->step = mnemonic == ZYDIS_MNEMONIC_POP ? POINTER_SIZE : -POINTER_SIZE;
		return;
	}
	uint8_t destination = register_operand(translation, 0);
	if (!(operation->written & register_bit(destination)))
		return;
	operation->destination = destination;
	operation->value = address_form_of(destination, 0);
	operation->is_narrow =
		translation->instruction.operands[0].size < 64 || mnemonic == ZYDIS_MNEMONIC_MOVSXD;
	operation->effect = describe_arithmetic(translation);
}

bool x86_operation_decode(const struct x86_decoder *decoder, struct span code, uint64_t elf_vaddr,
			  struct operation *ret)
{
	struct translation translation;
	translation.decoder = decoder;
	translation.operation = ret;
	if (!x86_decode(decoder, code, &translation.instruction))
		return false;
	const ZydisDecodedInstruction *form = &translation.instruction.form;
	*ret = operation_at(elf_vaddr, form->length);
	ret->is_nop = form->mnemonic == ZYDIS_MNEMONIC_NOP;
	if (ret->is_nop)
		return true;
	describe_operands(&translation);
	describe_flow(&translation);
	describe_effect(&translation);
	ret->is_slow = is_slow(form->mnemonic);
	ret->fuses_with_jump =
		form->mnemonic == ZYDIS_MNEMONIC_CMP || form->mnemonic == ZYDIS_MNEMONIC_TEST;
	ret->repeats = form->meta.category == ZYDIS_CATEGORY_STRINGOP;
	ret->access.reads |= ret->repeats;
	return true;
}
#else
bool x86_operation_decode(UNUSED const struct x86_decoder *decoder, UNUSED struct span code,
			  UNUSED uint64_t elf_vaddr, UNUSED struct operation *ret)
{
	return false;
}
#endif
