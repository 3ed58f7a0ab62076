/* x86-64 and 32-bit x86, for the unwinder. */
#include "common/binary/unwind/machine.h"

enum {
	RAX,
	RDX,
	RCX,
	RBX,
	RSI,
	RDI,
	RBP,
	RSP,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15,
	RIP
};
enum {
	EAX,
	ECX,
	EDX,
	EBX,
	ESP,
	EBP,
	ESI,
	EDI,
	EIP
};

#define ENDBR "\xf3\x0f\x1e"
#define ENDBR_SIZE 4
#define HLT "\xf4"
#define UD2 "\x0f\x0b"
#define SUBTRACT_BYTE_FROM_RSP "\x48\x83\xec"
#define LONG_SUBTRACTION_SIZE 7
#define MOVE_RSP_TO_RBP "\x48\x89\xe5"
#define MOVE_ESP_TO_EBP "\x89\xe5"
/* A push has its register in the low bits of the opcode. */
#define PUSH_REGISTER 0x50
#define REGISTER_BITS 7
#define PUSH_FRAME_POINTER 0x55
#define MODRM_SUBTRACT_FROM_SP 0xec

/* The return address is on the stack, under `pushed` other words. */
static bool pushed_words(const struct machine *machine, int pushed, struct rule *ret)
{
	*ret = (struct rule){ RULE_OFFSETS, .base_register = machine->stack_pointer,
			      .frame_offset = (pushed + 1) * machine->word_size,
			      .slots = { -machine->word_size } };
	return true;
}

/*
 * Where a prologue that begins by pushing the frame pointer sets it, or 0 if it is no such
 * prologue. An optimizing compiler moves other instructions in between. If one of those could be a
 * push or change the stack pointer, the register may serve some other purpose.
 */
static size_t find_frame_setup(struct span code, struct span setup)
{
	if (!code.size || code.data[0] != PUSH_FRAME_POINTER)
		return 0;
	for (size_t at = 1; at + setup.size <= code.size; at++) {
		if (memcmp(code.data + at, setup.data, setup.size) == 0)
			return at;
		if ((code.data[at] & ~REGISTER_BITS) == PUSH_REGISTER ||
		    code.data[at] == MODRM_SUBTRACT_FROM_SP)
			break;
	}
	return 0;
}

/* `setup` is the instruction that copies the stack pointer to the frame pointer. */
static bool recognize(const struct machine *machine, const struct bare_code *code,
		      struct span setup, struct rule *ret)
{
	/* Code that calls a coroutine's function and can do nothing but crash afterwards. */
	bool is_entry = code->call == CALL_INDIRECT &&
			(CODE_STARTS_WITH(code->here, HLT) || CODE_STARTS_WITH(code->here, UD2));
	if (is_entry || (code->interrupted && code->in_plt)) {
		*ret = (struct rule){ .kind = is_entry ? RULE_OUTERMOST : RULE_STUB };
		return true;
	}
	size_t skipped = code->prologue.size > ENDBR_SIZE && CODE_STARTS_WITH(code->prologue, ENDBR)
				 ? ENDBR_SIZE
				 : 0;
	bool at_start = code->prologue.size && code->position <= skipped;
	if (code->interrupted && (at_start || CODE_STARTS_WITH(code->here, "\xc3"))) /* ret */
		return pushed_words(machine, 0, ret);
	if (!code->prologue.size)
		return false;
	size_t setup_at = find_frame_setup(
		span_of(code->prologue.data + skipped, code->prologue.size - skipped), setup);
	if (!setup_at)
		return false;
	if (code->position > skipped && code->position <= skipped + setup_at)
		return pushed_words(machine, 1, ret);
	*ret = (struct rule){ .kind = RULE_FRAME_POINTER };
	return true;
}

static bool recognize_64(const struct bare_code *code, struct rule *ret)
{
	/* The end of musl's clone(): mov %eax, %edi; xor %eax, %eax; mov $SYS_exit, %al; syscall */
	if (CODE_STARTS_WITH(code->here, "\x89\xc7\x31\xc0\xb0\x3c\x0f\x05")) {
		*ret = (struct rule){ .kind = RULE_OUTERMOST };
		return true;
	}
	/* mov $SYS_rt_sigreturn, %rax; syscall */
	if (!CODE_STARTS_WITH(code->here, "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"))
		return recognize(&machine_x86_64, code, span_of_string(MOVE_RSP_TO_RBP), ret);
	*ret = (struct rule){ RULE_SIGNAL_RETURN, .signal_frame = true };
	return true;
}

static bool recognize_32(const struct bare_code *code, struct rule *ret)
{
	return recognize(&machine_x86_32, code, span_of_string(MOVE_ESP_TO_EBP), ret);
}

/* The length of `call *operand`, from its ModRM byte and the one after. */
static int indirect_call_length(uint8_t modrm, uint8_t next)
{
	int mode = modrm >> 6, base = modrm & 7;
	if (mode == 3)
		return 2;
	bool scaled = base == 4;
	bool long_offset = mode == 2 || (mode == 0 && (scaled ? next & 7 : base) == 5);
	return 2 + scaled + (long_offset ? 4 : mode);
}

static enum call_kind decode_call(const uint8_t before[MACHINE_CALL_BYTES], int64_t *ret)
{
	const uint8_t *end = before + MACHINE_CALL_BYTES;
	if (end[-5] == 0xe8) {
		int32_t distance;
		memcpy(&distance, end - sizeof(distance), sizeof(distance));
		*ret = distance;
		return CALL_DIRECT;
	}
	for (int length = 2; length < MACHINE_CALL_BYTES; length++) {
		const uint8_t *call = end - length;
		if (call[0] == 0xff && (call[1] & 0x38) == 0x10 &&
		    indirect_call_length(call[1], length > 2 ? call[2] : 0) == length)
			return CALL_INDIRECT;
	}
	return CALL_NONE;
}

/* Compilers mix other instructions into a prologue, so this looks for the one that matters. */
static uint32_t locals_size_64(struct span code)
{
	for (; code.size >= LONG_SUBTRACTION_SIZE; code.data++, code.size--) {
		const uint8_t *operand = code.data + strlen(SUBTRACT_BYTE_FROM_RSP);
		uint32_t size;
		memcpy(&size, operand, sizeof(size));
		if (CODE_STARTS_WITH(code, SUBTRACT_BYTE_FROM_RSP))
			return *operand;
		if (CODE_STARTS_WITH(code, "\x48\x81\xec")) /* sub $size, %rsp */
			return size;
		if (CODE_STARTS_WITH(code, "\x48\x83\xc4\x80")) /* add $-128, %rsp */
			return 128;
	}
	return 0;
}

/* Other bytes all but never spell a jump to just that place, so instructions are not told apart. */
static bool jumps_to(struct span code, int64_t distance)
{
	for (size_t end = 2; end <= code.size; end++) {
		const uint8_t *after = code.data + end;
		int64_t wanted = distance - (int64_t)end;
		int32_t operand;
		/* jmp or jcc, with an operand of one byte or of four */
		if ((after[-2] == 0xeb || after[-2] >> 4 == 0x7) && (int8_t)after[-1] == wanted)
			return true;
		if (end <= sizeof(operand))
			continue;
		memcpy(&operand, after - sizeof(operand), sizeof(operand));
		if ((after[-5] == 0xe9 || after[-5] >> 4 == 0x8) && operand == wanted)
			return true;
	}
	return false;
}

const struct machine machine_x86_64 = {
	.arch = ARCH_X86_64,
	.word_size = 8,
	.program_counter = RIP,
	.stack_pointer = RSP,
	.frame_pointer = RBP,
	.saved = { RIP, RBP, RBX, R12, R13, R14, R15 },
	.saved_count = 7,
	/* The gap is for the flags and the segment registers. */
	.from_perf = { RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, RIP, [9 ... 15] = MACHINE_UNUSED, R8,
		       R9, R10, R11, R12, R13, R14, R15 },
	.perf_count = 24,
	/* uc_mcontext in struct ucontext */
	.signal_registers_offset = 40,
	.signal_registers = { R8, R9, R10, R11, R12, R13, R14, R15, RDI, RSI, RBP, RBX, RDX, RAX,
			      RCX, RSP, RIP },
	.signal_register_count = 17,
	.recognize = recognize_64,
	.locals_size = locals_size_64,
	.decode_call = decode_call,
	.jumps_to = jumps_to,
};

/* Signal frames need nothing here: the 32-bit vdso describes its own. */
const struct machine machine_x86_32 = {
	.arch = ARCH_X86_32,
	.word_size = 4,
	.program_counter = EIP,
	.stack_pointer = ESP,
	.frame_pointer = EBP,
	.saved = { EIP, EBP, EBX, ESI, EDI },
	.saved_count = 5,
	.from_perf = { EAX, EBX, ECX, EDX, ESI, EDI, EBP, ESP, EIP },
	.perf_count = 9,
	.recognize = recognize_32,
	.decode_call = decode_call,
	.jumps_to = jumps_to,
};
