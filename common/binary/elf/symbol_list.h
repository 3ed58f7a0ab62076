/* The symbols that a binary's tables offer, before symtab.c chooses among them. */
#pragma once

#include <elf.h>

#include "common/base/cursor.h"
#include "common/binary/elf/binary.h"

struct symbol {
	/* A file offset, or for the kernel a runtime address. */
	uint64_t offset;
	uint64_t size;
	/* Mangled, without a version. */
	const char *name;
};

typedef VECTOR(struct symbol) symbol_vector;

struct candidate {
	/* The size is 0 for a label in assembly code. */
	struct symbol symbol;
	/* Of several names for one range, the lowest rank is the best known. */
	uint32_t rank;
	bool function;
	bool local;
	/* Weak, or of an old version: it stands in where no other definition does. */
	bool fallback;
	/* An ifunc's name, at the address of its resolver. */
	bool indirect;
	/* For a label: the bytes from it to the end of its section. */
	uint64_t room;
};

typedef VECTOR(struct candidate) candidate_vector;

/* Negative if `a` is the better name. */
int candidate_compare_names(const struct candidate *a, const struct candidate *b);

/* Appends the entries of `table`, a section of `file`, which is `binary` or its debug file. */
MUST_CHECK struct error *symbol_list_add_table(candidate_vector *list, struct arena *names,
					       const struct binary *binary,
					       const struct binary *file,
					       const struct section *table);

/* Appends a `name@plt` for each stub. The ifuncs must be on the list already. */
MUST_CHECK struct error *symbol_list_add_plt(candidate_vector *list, struct arena *names,
					     const struct binary *binary);

/* Fills `ret` with a nameless symbol for each function in .eh_frame, in no order. */
MUST_CHECK struct error *symbol_list_unwind_ranges(const struct binary *binary, symbol_vector *ret);

/* Decodes an entry of a symbol table of either word size. */
Elf64_Sym symbol_entry_read(const struct binary *binary, struct cursor *cur);

/* The string table that a symbol table refers to, copied into `storage`. */
MUST_CHECK struct error *symbol_strings_load(const struct binary *binary,
					     const struct section *table, struct arena *storage,
					     struct span *ret);

/*
 * Fills in the item of `ret` for each of the names that the table defines, and leaves the others.
 */
MUST_CHECK struct error *symbol_table_find(const struct binary *binary, const struct section *table,
					   struct span strings, const char *const *names,
					   size_t count, Elf64_Sym *ret);
