/*
 * Decodes x86 instructions with Zydis, which is loaded on first use so that it slows the start of
 * no command. Threads may share a decoder.
 */
#pragma once

#include "common/base/arch.h"
#include "common/base/error.h"
#include "config.h"

struct x86_decoder;

/* `arch` is ARCH_X86_64 or ARCH_X86_32. Without the library, the error names its package. */
MUST_CHECK struct error *x86_decoder_create(enum arch arch, struct x86_decoder **ret);
void x86_decoder_destroy(struct x86_decoder *decoder);
DEFINE_AUTO_DESTROY(x86_decoder)

#if HAVE_ZYDIS
#include <Zydis/Zydis.h>

struct x86_instruction {
	ZydisDecodedInstruction form;
	/* The first `form.operand_count`: those that are written out, then the implied ones. */
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* False unless `code` begins with a whole instruction. */
bool x86_decode(const struct x86_decoder *decoder, struct span code, struct x86_instruction *ret);

/* The whole register that this one is a part of: rax for al. */
ZydisRegister x86_whole_register(const struct x86_decoder *decoder, ZydisRegister part);
#endif
