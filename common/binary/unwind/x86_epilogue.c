#include "common/binary/unwind/x86_epilogue.h"

#if HAVE_ZYDIS
#define WORD_SIZE 8
#define MAX_INSTRUCTIONS 4096
#define MAX_PATHS 256
/* In the order of machine_x86_64.saved, whose first is the return address. */
#define SAVED_RBP 1
static const ZydisRegister saved_registers[] = { ZYDIS_REGISTER_RIP, ZYDIS_REGISTER_RBP,
						 ZYDIS_REGISTER_RBX, ZYDIS_REGISTER_R12,
						 ZYDIS_REGISTER_R13, ZYDIS_REGISTER_R14,
						 ZYDIS_REGISTER_R15 };

/* An address on the stack, from what rsp or rbp was at the start. Unknown if the base is none. */
struct stack_place {
	ZydisRegister base;
	int64_t offset;
};

/* One way through the code. */
struct path {
	size_t position;
	struct stack_place rsp, rbp;
	/* Where each saved register is popped from. */
	struct stack_place slots[ARRAY_SIZE(saved_registers)];
	/* A bit for each that is pushed on the way, and so still has the caller's value. */
	unsigned int pushed;
	bool after_call;
};

/* Each branch target is tried once, in the order in which they are met. */
struct path_search {
	const struct x86_decoder *decoder;
	struct span code;
	struct path paths[MAX_PATHS];
	size_t path_count;
	size_t instructions;
};

enum outcome {
	GOES_ON,
	RETURNS,
	DEAD_END,
};

static ZydisRegister register_of(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? operand->reg.value
							    : ZYDIS_REGISTER_NONE;
}

/* 0 for any other operand. */
static size_t saved_index(const ZydisDecodedOperand *operand)
{
	for (size_t i = SAVED_RBP; i < ARRAY_SIZE(saved_registers); i++) {
		if (register_of(operand) == saved_registers[i])
			return i;
	}
	return 0;
}

static struct stack_place *tracked(struct path *path, ZydisRegister name)
{
	return name == ZYDIS_REGISTER_RSP   ? &path->rsp
	       : name == ZYDIS_REGISTER_RBP ? &path->rbp
					    : NULL;
}

static struct stack_place place_from(struct path *path, ZydisRegister base, int64_t offset)
{
	const struct stack_place *from = tracked(path, base);
	return from ? (struct stack_place){ from->base, from->offset + offset }
		    : (struct stack_place){ 0 };
}

static void pop(struct path *path, size_t index)
{
	if (index && !(path->pushed & BIT(index)) && !path->slots[index].base)
		path->slots[index] = path->rsp;
	if (index == SAVED_RBP)
		path->rbp.base = ZYDIS_REGISTER_NONE;
	path->rsp.offset += WORD_SIZE;
}

/* What an instruction leaves in its first operand, if that is rsp or rbp. */
static struct stack_place result_of(struct path *path, const struct x86_instruction *instruction)
{
	ZydisRegister target = register_of(&instruction->operands[0]);
	const ZydisDecodedOperand *source = &instruction->operands[1];
	ZydisMnemonic mnemonic = instruction->form.mnemonic;
	if (!tracked(path, target) || instruction->form.operand_count < 2)
		return (struct stack_place){ 0 };
	bool is_constant = source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
	if (is_constant && (mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB))
		return place_from(path, target,
				  mnemonic == ZYDIS_MNEMONIC_ADD ? source->imm.value.s
								 : -source->imm.value.s);
	if (mnemonic == ZYDIS_MNEMONIC_LEA && !source->mem.index)
		return place_from(path, source->mem.base, source->mem.disp.value);
	return place_from(path, mnemonic == ZYDIS_MNEMONIC_MOV ? register_of(source) : 0, 0);
}

static void apply_writes(const struct path_search *search, struct path *path,
			 const struct x86_instruction *instruction)
{
	struct stack_place result = result_of(path, instruction);
	for (size_t i = 0; i < instruction->form.operand_count; i++) {
		const ZydisDecodedOperand *operand = &instruction->operands[i];
		struct stack_place *place =
			tracked(path, x86_whole_register(search->decoder, register_of(operand)));
		if (place && operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			*place = i ? (struct stack_place){ 0 } : result;
	}
}

static void add_path(struct path_search *search, const struct path *from, size_t position)
{
	for (size_t i = 0; i < search->path_count; i++) {
		if (search->paths[i].position == position)
			return;
	}
	if (search->path_count < MAX_PATHS && position < search->code.size) {
		search->paths[search->path_count] = *from;
		search->paths[search->path_count++].position = position;
	}
}

/* A call that never returns may be the last thing in its function, and then another follows. */
static bool starts_function(const struct x86_instruction *instruction)
{
	const ZydisDecodedOperand *first = &instruction->operands[0];
	switch (instruction->form.mnemonic) {
	case ZYDIS_MNEMONIC_ENDBR64:
		return true;
	case ZYDIS_MNEMONIC_PUSH:
		return saved_index(first) != 0;
	case ZYDIS_MNEMONIC_SUB:
		return register_of(first) == ZYDIS_REGISTER_RSP;
	default:
		return false;
	}
}

static enum outcome follow(struct path_search *search, struct path *path,
			   const struct x86_instruction *instruction)
{
	const ZydisDecodedOperand *first = &instruction->operands[0];
	ZydisInstructionCategory category = instruction->form.meta.category;
	if (path->after_call && starts_function(instruction))
		return DEAD_END;
	path->after_call = category == ZYDIS_CATEGORY_CALL ||
			   (path->after_call && instruction->form.mnemonic == ZYDIS_MNEMONIC_NOP);
	if (category == ZYDIS_CATEGORY_COND_BR || category == ZYDIS_CATEGORY_UNCOND_BR) {
		if (instruction->form.operand_count && first->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
			add_path(search, path, path->position + first->imm.value.u);
		return category == ZYDIS_CATEGORY_COND_BR ? GOES_ON : DEAD_END;
	}
	switch (instruction->form.mnemonic) {
	case ZYDIS_MNEMONIC_RET:
		return path->rsp.base ? RETURNS : DEAD_END;
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_INT3:
		return DEAD_END;
	case ZYDIS_MNEMONIC_CALL:
		break;
	case ZYDIS_MNEMONIC_PUSH:
		path->pushed |= BIT(saved_index(first));
		path->rsp.offset -= WORD_SIZE;
		break;
	case ZYDIS_MNEMONIC_POP:
		pop(path, saved_index(first));
		break;
	case ZYDIS_MNEMONIC_LEAVE:
		path->rsp = path->rbp;
		pop(path, SAVED_RBP);
		break;
	default:
		apply_writes(search, path, instruction);
	}
	return GOES_ON;
}

static enum outcome follow_path(struct path_search *search, struct path *path)
{
	enum outcome outcome = GOES_ON;
	for (struct x86_instruction instruction; outcome == GOES_ON;) {
		struct span rest = span_of(search->code.data + path->position,
					   search->code.size - path->position);
		if (search->instructions++ >= MAX_INSTRUCTIONS ||
		    !x86_decode(search->decoder, rest, &instruction))
			return DEAD_END;
		path->position += instruction.form.length;
		outcome = follow(search, path, &instruction);
	}
	return outcome;
}

static bool make_rule(const struct path *path, struct rule *ret)
{
	const struct machine *machine = &machine_x86_64;
	int64_t frame_offset = path->rsp.offset + WORD_SIZE;
	bool from_rsp = path->rsp.base == ZYDIS_REGISTER_RSP;
	*ret = (struct rule){ RULE_INFERRED,
			      .base_register =
				      from_rsp ? machine->stack_pointer : machine->frame_pointer,
			      .frame_offset = (int32_t)frame_offset, .slots = { -WORD_SIZE } };
	for (size_t i = SAVED_RBP; i < ARRAY_SIZE(saved_registers); i++) {
		int64_t slot = path->slots[i].offset - frame_offset;
		if (path->slots[i].base == path->rsp.base && slot == (int16_t)slot)
			ret->slots[i] = (int16_t)slot;
	}
	return frame_offset > 0 && frame_offset == ret->frame_offset;
}

bool x86_follow_to_return(const struct x86_decoder *decoder, struct span code, size_t position,
			  bool after_call, struct rule *ret)
{
	struct path_search search = { .decoder = decoder, .code = code };
	struct path start = { .rsp.base = ZYDIS_REGISTER_RSP,
			      .rbp.base = ZYDIS_REGISTER_RBP,
			      .after_call = after_call };
	add_path(&search, &start, position);
	for (size_t i = 0; i < search.path_count; i++) {
		struct path path = search.paths[i];
		if (follow_path(&search, &path) == RETURNS)
			return make_rule(&path, ret);
	}
	return false;
}
#else
bool x86_follow_to_return(UNUSED const struct x86_decoder *decoder, UNUSED struct span code,
			  UNUSED size_t position, UNUSED bool after_call, UNUSED struct rule *ret)
{
	return false;
}
#endif
