/* arm64, for the unwinder. */
#include "common/binary/unwind/machine.h"

enum {
	FP = 29,
	LR,
	SP,
	PC
};

/* perf, DWARF and the signal frame all number the registers alike. */
#define ALL_REGISTERS                                                                             \
	{                                                                                         \
		0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, \
			23, 24, 25, 26, 27, 28, FP, LR, SP, PC                                    \
	}

static bool recognize(const struct bare_code *code, struct rule *ret)
{
	/* mov x8, #SYS_rt_sigreturn; svc #0 */
	if (CODE_STARTS_WITH(code->here, "\x68\x11\x80\xd2\x01\x00\x00\xd4")) {
		*ret = (struct rule){ RULE_SIGNAL_RETURN, .signal_frame = true };
		return true;
	}
	/*
	 * The end of musl's clone(), mov x8, #SYS_exit; svc #0, or a trap after a coroutine's call.
	 */
	bool traps = CODE_STARTS_WITH(code->here, "\x20\x00\x20\xd4") ||
		     CODE_STARTS_WITH(code->here, "\x00\x00\x20\xd4");
	if (code->call == CALL_INDIRECT &&
	    (traps || CODE_STARTS_WITH(code->here, "\xa8\x0b\x80\xd2\x01\x00\x00\xd4"))) {
		*ret = (struct rule){ .kind = RULE_OUTERMOST };
		return true;
	}
	bool at_start = code->prologue.size && code->position == 0;
	bool at_return = CODE_STARTS_WITH(code->here, "\xc0\x03\x5f\xd6");
	if (!code->interrupted || !(code->in_plt || at_start || at_return))
		return false;
	*ret = (struct rule){ RULE_OFFSETS, .base_register = SP };
	return true;
}

static enum call_kind decode_call(const uint8_t before[MACHINE_CALL_BYTES], int64_t *ret)
{
	uint32_t instruction;
	memcpy(&instruction, before + MACHINE_CALL_BYTES - sizeof(instruction),
	       sizeof(instruction));
	if (instruction >> 26 == 0x25) { /* bl */
		*ret = (int32_t)(instruction << 6) / 16 - (int64_t)sizeof(instruction);
		return CALL_DIRECT;
	}
	/* blr, and its forms that authenticate the target */
	return (instruction & 0xfefff000) == 0xd63f0000 ? CALL_INDIRECT : CALL_NONE;
}

static bool jumps_to(struct span code, int64_t distance)
{
	uint32_t instruction;
	for (size_t at = 0; at + sizeof(instruction) <= code.size; at += sizeof(instruction)) {
		memcpy(&instruction, code.data + at, sizeof(instruction));
		bool is_branch = instruction >> 26 == 0x05; /* b */
		if (is_branch && (int32_t)(instruction << 6) / 16 == distance - (int64_t)at)
			return true;
	}
	return false;
}

const struct machine machine_arm64 = {
	.arch = ARCH_ARM64,
	.word_size = 8,
	.program_counter = PC,
	.stack_pointer = SP,
	.frame_pointer = FP,
	.has_link_register = true,
	.saved = { LR, FP, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28 },
	.saved_count = 12,
	.from_perf = ALL_REGISTERS,
	.perf_count = 33,
	.address_bits = { 48, 47, 42, 39 },
	/* Past siginfo, the start of struct ucontext, and the fault address. */
	.signal_registers_offset = 128 + 176 + 8,
	.signal_registers = ALL_REGISTERS,
	.signal_register_count = 33,
	.recognize = recognize,
	.decode_call = decode_call,
	.jumps_to = jumps_to,
};
