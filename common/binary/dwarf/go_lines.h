/* Lines and inlined calls from the tables of Go's runtime, for a program built without DWARF. */
#pragma once

#include "common/binary/dwarf/source_chain.h"
#include "common/binary/elf/go_module.h"

/* The chain is in `storage`. It has only the line if the inlined calls cannot be read. */
MUST_CHECK struct error *go_lines_resolve(const struct go_table *table, uint64_t elf_vaddr,
					  enum source_detail detail, struct arena *storage,
					  struct source_chain *ret);
