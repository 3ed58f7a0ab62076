/* Finds the functions and variables that a user means by a name, as in the source or mangled. */
#pragma once

#include "common/base/text.h"
#include "common/binary/elf/symtab.h"

/* A zeroed one is empty. */
struct named_symbols {
	/* One for each address. */
	candidate_vector found;
	/* The nearest other name, for when there is none. */
	struct suggestion suggestion;
	/* Holds the names, and says whether the binary is stripped. */
	struct symtab *symtab;
};

MUST_CHECK struct error *named_symbols_init(struct named_symbols *symbols,
					    const struct binary *binary, const char *name,
					    bool only_code);
void named_symbols_deinit(struct named_symbols *symbols);
#define AUTO_NAMED_SYMBOLS AUTO(named_symbols_deinit)

/* Cuts the number off "name+8", and returns it. 0 if there is none. */
uint64_t name_take_displacement(char *name);

bool binary_has_code_at(const struct binary *binary, uint64_t file_offset);
