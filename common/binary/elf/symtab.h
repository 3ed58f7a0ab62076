/*
 * The functions and data objects of one binary, as sorted ranges of file offsets that do not
 * overlap. Of several names for one range the best known is kept, with a mark if it is of several
 * functions (shared_code.h), and PLT stubs are `name@plt`.
 * A function that only the unwind tables know has an empty name. An offset outside every range
 * has no symbol: it is never given to the one before.
 *
 * A loaded table does not change, and does not need its binary: threads may share it.
 */
#pragma once

#include "common/binary/elf/locator.h"
#include "common/binary/elf/symbol_list.h"

struct symtab {
	symbol_vector symbols;
	/* There was no full symbol table here or in a debug file: only exported names are known. */
	bool stripped;
	struct arena names;
};

/* Takes the names from the binary's debug file if it is stripped. No symbols is no error. */
MUST_CHECK struct error *symtab_load(const struct binary *binary, const struct locator *locator,
				     struct symtab **ret);
void symtab_destroy(struct symtab *symtab);
DEFINE_AUTO_DESTROY(symtab)

/* Appends every name, aliases included. Of the table, only `names` and `stripped` are filled. */
MUST_CHECK struct error *symtab_list_candidates(struct symtab *symtab, const struct binary *binary,
						const struct locator *locator,
						candidate_vector *ret);

/* In sorted symbols that do not overlap, the one that holds `offset`, or NULL. */
const struct symbol *symbols_find(const symbol_vector *symbols, uint64_t offset);

static inline const struct symbol *symtab_find(const struct symtab *symtab, uint64_t offset)
{
	return symbols_find(&symtab->symbols, offset);
}
