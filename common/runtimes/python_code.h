/* A code object as a walk has described it: its names, and the line of each instruction. */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"
#include "common/runtimes/python_records.h"

struct python_code {
	uint64_t key;
	/* In UTF-8, but for bytes of a file's name that were not. */
	const char *name;
	const char *file;
	uint32_t first_line;
	/* Its format changed with 3.10 and with 3.11. */
	unsigned int minor;
	struct span line_table;
};

/* Decodes a PYTHON_RECORD_CODE into `storage`. `*ret` is NULL if the record is malformed. */
MUST_CHECK struct error *python_code_decode(struct span record, struct arena *storage,
					    const struct python_code **ret);

/* The line of the instruction at a byte offset, or 0 if the table does not reach that far. */
uint32_t python_code_line(const struct python_code *code, uint32_t instruction);
