/*
 * The code of the sampled functions, with its lines and the names of what it calls. All of it
 * comes from the trace if that is packed, and otherwise from the local file that matches the
 *module.
 *
 *	AUTO_CODE_READER struct code_reader reader = { .input = input, .module = range->module };
 */
#pragma once

#include "common/binary/dwarf/debug_info.h"
#include "common/binary/elf/symtab.h"
#include "report/aggregate/sums.h"
#include "report/annotate/disassembler.h"
#include "report/symbolize/vmlinux.h"

/* A function's place in one module, and the samples that fell in it. */
struct sampled_range {
	uint32_t function;
	uint32_t module;
	/* As in a code_place. It is this wide so that the struct has no padding. */
	uint64_t slot;
	uint64_t offset;
	/* 0 if no symbol covers the samples. */
	uint64_t size;
	uint64_t samples;
	uint64_t period;
};

typedef VECTOR(struct sampled_range) code_range_vector;

/* Appends the ranges that the selected samples fell in, heaviest first. NULL selects all. */
MUST_CHECK struct error *code_ranges_find(struct input *input, const struct sums *sums,
					  const struct selection *selection,
					  code_range_vector *ret);

/* Reads one module. What it gives lasts until it is next asked for the same kind of thing. */
struct code_reader {
	struct input *input;
	uint32_t module;
	uint32_t slot;
	/* The kernel's file, if the user named it. */
	const char *vmlinux_path;

	struct vmlinux vmlinux;
	struct error *vmlinux_error;
	struct debug_info *debug_info;
	struct symtab *symtab;
	bool tried_symtab;
	/* Met by a function that returns no error. Whoever uses the reader must return it. */
	struct error *shortage;
	struct buffer bytes;
	VECTOR(struct source_frame) frames;
};

void code_reader_deinit(struct code_reader *reader);
#define AUTO_CODE_READER AUTO(code_reader_deinit)

/* The local file that matches the module, or NULL. */
const struct binary *code_reader_binary(struct code_reader *reader);

MUST_CHECK struct error *code_reader_read(struct code_reader *reader,
					  const struct sampled_range *range,
					  struct machine_code *ret);

/* Fills in a chain for each of the module's offsets. Fails if there is no debug information. */
MUST_CHECK struct error *code_reader_lines(struct code_reader *reader, const u64_vector *offsets,
					   struct source_chain *ret);

/* The symbol that starts at an offset in the module. False if none is known. */
bool code_reader_symbol_at(struct code_reader *reader, uint64_t offset, struct symbol *ret);

bool source_frame_equal(const struct source_frame *a, const struct source_frame *b);
