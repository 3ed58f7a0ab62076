/*
 * Finds how far x86 code runs before it can branch. Intel PT says nothing about the instructions
 * in between, so each such block is disassembled once and then taken from a cache of fixed size.
 */
#pragma once

#include "format/aux/path.h"

struct x86_block {
	/*
	 * With the kind of its last instruction, and in `to` that one's target if the code tells
	 * it. Its count is 0 if there is no code there.
	 */
	struct step step;
	uint64_t space_id;
	const struct trace_mapping *mapping;
	/* As in struct space_view. */
	uint32_t patches;
	bool is_32_bit;
	bool ends_in_ptwrite;
};

struct x86_blocks;

MUST_CHECK struct error *x86_blocks_create(struct x86_blocks **ret);
void x86_blocks_destroy(struct x86_blocks *blocks);

/* The block that begins at an address. It lasts until the next call. */
const struct x86_block *x86_blocks_find(struct x86_blocks *blocks, struct path *path,
					uint64_t runtime_addr, bool is_32_bit);
