/*
 * One unit's line table, DWARF 2 to 5. libdw would build and sort every row, and in doing so mix
 * the rows of discarded functions in with those of real code. This runs the table's program once,
 * and keeps only the rows that were asked about.
 */
#pragma once

#include "common/base/intern.h"
#include "common/binary/dwarf/query.h"

struct line_sections {
	/* The unit's own part of .debug_line. */
	struct span table;
	struct span line_strings, strings;
};

struct line_file {
	const char *name;
	uint64_t folder;
	/* The whole path, once it has been needed. */
	const char *path;
};

typedef VECTOR(struct line_file) line_file_vector;

/* A zeroed table is empty. */
struct line_table {
	line_file_vector folders, files;
	const char *build_folder;
	struct span program;
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
	/* For each standard opcode from 1 on. */
	struct span operand_counts;
};

/* `build_folder` is the unit's DW_AT_comp_dir, or NULL. */
MUST_CHECK struct error *line_table_init(struct line_table *table,
					 const struct line_sections *sections,
					 const char *build_folder);
void line_table_deinit(struct line_table *table);

/* Gives the queries their file numbers and lines. */
void line_table_answer(const struct line_table *table, const struct queries *queries);

/* A file's whole path, kept in `strings`, or NULL if there is no such file. */
MUST_CHECK struct error *line_table_path(struct line_table *table, uint64_t file_number,
					 struct intern_table *strings, const char **ret);
