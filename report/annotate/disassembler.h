/*
 * Turns machine code into text, with objdump or llvm-objdump. The code is handed over as a small
 * ELF file in memory, so it makes no difference whether it came from a binary or from a trace.
 */
#pragma once

#include "common/base/arch.h"
#include "common/base/arena.h"
#include "common/cli/options.h"

/* No function is disassembled or packed beyond this size. */
#define MAX_CODE_SIZE (4 * MIB)

enum assembly_syntax {
	SYNTAX_ATT,
	SYNTAX_INTEL,
};

struct disassembler_options {
	/* NULL tries the usual programs for the architecture. */
	const char *program;
	enum assembly_syntax syntax;
};

/* --objdump and -M, for a struct disassembler_options. */
extern const struct option_spec disassembler_option_specs[];

struct machine_code {
	enum arch arch;
	uint64_t elf_vaddr;
	struct span bytes;
};

struct instruction {
	uint64_t elf_vaddr;
	const char *text;
	/* A jump or a call with a fixed target. */
	bool branches;
	uint64_t target_vaddr;
};

/* In order of address. A zeroed listing is empty. */
struct listing {
	VECTOR(struct instruction) instructions;
	struct arena storage;
};

void listing_deinit(struct listing *listing);
#define AUTO_LISTING AUTO(listing_deinit)

/* If no disassembler works, the error names those that would. */
MUST_CHECK struct error *disassemble(const struct machine_code *code,
				     const struct disassembler_options *options,
				     struct listing *ret);

/* Appends the instructions of `code` that a disassembler's output lists. Changes the text. */
MUST_CHECK struct error *listing_parse(struct listing *listing, const struct machine_code *code,
				       char *output);
