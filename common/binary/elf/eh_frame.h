/*
 * Reads the entries of .eh_frame, each of which describes one function. Nothing here allocates or
 * keeps state, so any number of threads may read one section.
 */
#pragma once

#include <elfutils/libdw.h>

#include "common/base/cursor.h"

struct eh_frame {
	struct span bytes;
	uint64_t elf_vaddr;
	bool is_64_bit;
	/* It is .debug_frame, which is laid out alike but has plain addresses and no index. */
	bool is_debug_frame;
};

/* An FDE, with the CIE that it shares with others. */
struct eh_function {
	uint64_t elf_vaddr;
	uint64_t size;
	/* Where the entry states that size. */
	struct span size_field;
	Dwarf_CIE cie;
	struct span instructions;
};

/*
 * Reads the entry at `*offset`, and gives false unless that describes a function. `*offset` moves
 * on to the next entry, or becomes UINT64_MAX after the last.
 */
bool eh_frame_read(const struct eh_frame *section, uint64_t *offset, struct eh_function *ret);

/* Finds the function at an address through `index`, which is the .eh_frame_hdr section. */
bool eh_frame_find(const struct eh_frame *section, const struct eh_frame *index, uint64_t elf_vaddr,
		   struct eh_function *ret);
