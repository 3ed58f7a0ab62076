#include "format/aux/x86_blocks.h"

#include "common/binary/instructions/x86_decoder.h"

#define CACHE_BITS 15

struct x86_blocks {
	struct x86_decoder *wide;
	struct x86_decoder *narrow;
	struct x86_block cache[BIT(CACHE_BITS)];
};

struct error *x86_blocks_create(struct x86_blocks **ret)
{
	struct x86_blocks *blocks = *ret = calloc(1, sizeof(*blocks));
	TRY_ALLOC(blocks);
	TRY(x86_decoder_create(ARCH_X86_64, &blocks->wide));
	return x86_decoder_create(ARCH_X86_32, &blocks->narrow);
}

void x86_blocks_destroy(struct x86_blocks *blocks)
{
	if (!blocks)
		return;
	x86_decoder_destroy(blocks->wide);
	x86_decoder_destroy(blocks->narrow);
	free(blocks);
}

static enum step_kind classify(const ZydisDecodedInstruction *form)
{
	bool is_far = form->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR;
	switch (form->mnemonic) {
	/* Zydis counts these as branches, but an abort is traced like an interrupt. */
	case ZYDIS_MNEMONIC_XBEGIN:
	case ZYDIS_MNEMONIC_XEND:
	case ZYDIS_MNEMONIC_XABORT:
	case ZYDIS_MNEMONIC_BOUND:
	case ZYDIS_MNEMONIC_INTO:
		return STEP_ON;
	case ZYDIS_MNEMONIC_VMCALL:
	case ZYDIS_MNEMONIC_VMLAUNCH:
	case ZYDIS_MNEMONIC_VMRESUME:
		return STEP_SYSCALL;
	case ZYDIS_MNEMONIC_IRET:
	case ZYDIS_MNEMONIC_IRETD:
	case ZYDIS_MNEMONIC_IRETQ:
		return STEP_SYSTEM_RETURN;
	default:
		break;
	}
	switch (form->meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
		return STEP_CONDITIONAL;
	case ZYDIS_CATEGORY_UNCOND_BR:
		return form->raw.imm[0].is_relative ? STEP_JUMP : STEP_INDIRECT_JUMP;
	case ZYDIS_CATEGORY_CALL:
		return is_far ? STEP_SYSCALL : STEP_CALL;
	case ZYDIS_CATEGORY_RET:
		return is_far ? STEP_SYSTEM_RETURN : STEP_RETURN;
	case ZYDIS_CATEGORY_SYSCALL:
	case ZYDIS_CATEGORY_INTERRUPT:
		return STEP_SYSCALL;
	case ZYDIS_CATEGORY_SYSRET:
		return STEP_SYSTEM_RETURN;
	default:
		return STEP_ON;
	}
}

static void disassemble(const struct x86_decoder *decoder, struct path *path,
			struct x86_block *block)
{
	struct step *step = &block->step;
	uint8_t code[STEP_MAX_BYTES + ZYDIS_MAX_INSTRUCTION_LENGTH];
	size_t size = path_read_code(path, step->start, code, sizeof(code));
	struct x86_instruction instruction;
	while (step->kind == STEP_ON && !block->ends_in_ptwrite && step->size < STEP_MAX_BYTES &&
	       x86_decode(decoder, span_of(code + step->size, size - step->size), &instruction)) {
		const ZydisDecodedInstruction *form = &instruction.form;
		step->instructions |= BIT(step->size);
		step->count++;
		step->size += form->length;
		step->kind = classify(form);
		block->ends_in_ptwrite = form->mnemonic == ZYDIS_MNEMONIC_PTWRITE;
		step->to = step->start + step->size;
		if (step->kind != STEP_ON)
			step->to = form->raw.imm[0].is_relative
					   ? step->to + form->raw.imm[0].value.s
					   : 0;
	}
	if (block->is_32_bit)
		step->to = (uint32_t)step->to;
}

const struct x86_block *x86_blocks_find(struct x86_blocks *blocks, struct path *path,
					uint64_t runtime_addr, bool is_32_bit)
{
	/* Neighbours in the code are neighbours in the cache, which the CPU's own cache likes. */
	size_t index = (runtime_addr ^ runtime_addr >> CACHE_BITS) % BIT(CACHE_BITS);
	struct x86_block *block = &blocks->cache[index];
	bool is_same = block->step.start == runtime_addr && block->is_32_bit == is_32_bit;
	if (is_same && block->space_id == path->space.id)
		return block;
	const struct trace_mapping *mapping =
		machine_find_mapping(path->machine, &path->space, runtime_addr);
	uint32_t patches = is_kernel_address(runtime_addr) ? path->space.patches : 0;
	if (!is_same || block->mapping != mapping || block->patches != patches) {
		*block = (struct x86_block){ .step.start = runtime_addr,
					     .mapping = mapping,
					     .patches = patches,
					     .is_32_bit = is_32_bit };
		disassemble(is_32_bit ? blocks->narrow : blocks->wide, path, block);
	}
	block->space_id = path->space.id;
	return block;
}
