/*
 * The table that Go's runtime prints its own stack traces from, and that stripping therefore leaves
 * in: each function's name, and for each address its line, the calls inlined there and the size of
 * the frame. This reads the layouts of Go 1.18 and later, for 64-bit programs. It allocates
 * nothing and keeps no state, so threads may share a table.
 */
#pragma once

#include "common/base/cursor.h"

/* A zeroed table has no functions. */
struct go_table {
	uint64_t text_vaddr;
	size_t function_count;
	/* Go 1.20 added each function's first line, and changed the records of inlined calls. */
	bool has_start_lines;
	/* The size of an instruction, or 1. */
	uint8_t address_step;
	struct span names, unit_files, file_names, value_tables, functions;
	/*
	 * What the runtime calls go:func.*, which holds the trees of inlined calls. May be empty.
	 */
	struct span function_data;
};

/* How many bytes go_table_recognize() needs. */
#define GO_TABLE_MAGIC_SIZE 8

bool go_table_recognize(struct span bytes);
/* Borrows the bytes. Leaves `text_vaddr` and `function_data` for the caller to set. */
bool go_table_init(struct go_table *table, struct span bytes);

enum go_function_flags {
	/* Every stack ends here. */
	GO_TOP_FRAME = 1,
	/* It sets the stack pointer, as when it changes stacks. */
	GO_WRITES_STACK_POINTER = 2,
};

struct go_function {
	const char *name;
	uint64_t elf_vaddr;
	/* With the padding after it. */
	uint64_t size;
	uint8_t flags;
	/* 0 before Go 1.20. */
	uint32_t first_line;
	/* Offsets in `value_tables`, or 0. */
	uint32_t frame_sizes, files, lines, inline_indices;
	uint32_t first_unit_file;
	/* An offset in `function_data`, or UINT32_MAX. */
	uint32_t inline_tree;
};

bool go_table_function(const struct go_table *table, size_t index, struct go_function *ret);
bool go_table_find(const struct go_table *table, uint64_t elf_vaddr, struct go_function *ret);

/* How far the stack pointer lies below where it was at the function's entry; -1 if unknown. */
int32_t go_frame_size(const struct go_table *table, const struct go_function *function,
		      uint64_t elf_vaddr);

/* The source of one address. */
struct go_position {
	/* The function that was inlined here, or else the real one. */
	const char *function;
	/* NULL and 0 if unknown. */
	const char *file;
	uint32_t line, first_line;
	/* If it was inlined, an address whose position is that of the call. Otherwise 0. */
	uint64_t call_vaddr;
};

/* False if the address is in an inlined call whose record cannot be read. */
bool go_position_at(const struct go_table *table, const struct go_function *function,
		    uint64_t elf_vaddr, struct go_position *ret);
