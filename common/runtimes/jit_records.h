/*
 * What a jitdump file says of one piece of code besides its name: its instructions, its lines, and
 * how to unwind it. Few pieces are ever sampled, so a jit_table keeps only where these records lie,
 * and they are read from the file on demand.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/binary/unwind/machine.h"
#include "common/runtimes/jit_table.h"

/* Replaces the contents of `ret`. They are empty if the record is absent or the file too short. */
MUST_CHECK struct error *jit_record_read(int fd, struct jit_record record, struct buffer *ret);

/* A stretch of code that comes from one line. */
struct jit_line {
	uint64_t runtime_addr;
	uint64_t size;
	struct span file;
	uint32_t line;
};

typedef VECTOR(struct jit_line) jit_line_vector;

/* Fills `ret` from a record of lines, in order of address. They borrow `record` and `code`. */
MUST_CHECK struct error *jit_lines_parse(const struct jit_table *table, const struct jit_code *code,
					 struct span record, jit_line_vector *ret);

/* The rule for an address, from a record of unwinding information. */
bool jit_rule_find(const struct jit_code *code, struct span record, const struct machine *machine,
		   uint64_t runtime_addr, struct rule *ret);
