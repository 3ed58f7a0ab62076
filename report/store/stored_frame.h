/*
 * A frame as a store has it: with its module, symbol and lines, so that the row stands on its own,
 * and with no address that differs from one boot or process to the next, so that hosts share it.
 * In a file, addresses are file offsets, and in the kernel they count from its start. Other code,
 * such as a JIT's, has them counted from the start of each function.
 */
#pragma once

#include "common/base/arena.h"
#include "common/base/buffer.h"
#include "common/binary/dwarf/source_chain.h"
#include "format/trace/rows.h"

#define STORED_FRAME_COLUMNS                                                                 \
	"has_lines, kind, module_flags, path, dso, identity_kind, identity, layout, flags, " \
	"address, symbol, symbol_address, symbol_size, "                                     \
	"`calls.function`, `calls.file`, `calls.line`, `calls.first_line`"

struct stored_frame {
	/* Its path and name are empty for an address outside every mapping. */
	struct trace_module module;
	uint32_t flags;
	/* In a managed frame, the line. */
	uint64_t address;
	/* Its size is 0 if no function is known, and its module and slot are unused. */
	struct trace_symbol symbol;
	/* A managed frame has one call, which is its function. */
	struct source_chain lines;
};

/* Append and read those columns. What is read lasts as long as `storage`. */
void stored_frame_put(const struct stored_frame *frame, struct buffer *out);
MUST_CHECK struct error *stored_frame_read(struct cursor *cur, struct arena *storage,
					   struct stored_frame *ret);

/* Whether its addresses mean the same in every frame of its module, whichever host had that. */
bool stored_frame_has_fixed_address(const struct stored_frame *frame);
