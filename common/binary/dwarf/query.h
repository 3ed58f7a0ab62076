/* The addresses that one pass over a unit is to explain, and what it has learned about each. */
#pragma once

#include "common/binary/elf/binary.h"

#define NO_UNIT UINT64_MAX

struct query {
	uint64_t elf_vaddr;
	/* The offset of its unit in .debug_info. */
	uint64_t unit;
	/* Its place in the caller's batch. */
	size_t index;
	bool has_line;
	uint32_t file_number;
	uint32_t line;
	/* One more than the index of its innermost scope, or 0. */
	uint32_t scope;
};

/* Borrowed, and sorted by address. */
struct queries {
	const struct binary *binary;
	struct query *items;
	size_t count;
};

/* The first query at or after an address, or the end. */
static inline struct query *queries_from(const struct queries *queries, uint64_t elf_vaddr)
{
	return queries->items +
	       (elf_vaddr ? vector_upper_bound(queries, elf_vaddr, elf_vaddr - 1) : 0);
}

static inline bool query_is_before(const struct queries *queries, const struct query *query,
				   uint64_t end_vaddr)
{
	return query < queries->items + queries->count && query->elf_vaddr < end_vaddr;
}

/*
 * A linker that discards a function leaves its DWARF behind, at an address such as 0, from where
 * it can reach over real code. So a range counts only if it starts in code, past the ELF header.
 */
static inline bool starts_in_code(const struct binary *binary, uint64_t elf_vaddr)
{
	vector_for_each(segment, &binary->segments) {
		if (segment->executable && elf_vaddr - segment->elf_vaddr < segment->memory_size)
			return elf_vaddr > 1;
	}
	return false;
}
