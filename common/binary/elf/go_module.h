/* Finds the tables of Go's runtime in a binary, stripped or not, however it was linked. */
#pragma once

#include "common/binary/elf/binary.h"
#include "common/binary/go/pclntab.h"

static inline bool binary_is_go(const struct binary *binary)
{
	return binary_section(binary, ".go.buildinfo");
}

/* The table borrows `storage`. Only `with_inlined_calls` is its `function_data` read. */
MUST_CHECK struct error *go_module_load(const struct binary *binary, bool with_inlined_calls,
					struct arena *storage, struct go_table *ret);
