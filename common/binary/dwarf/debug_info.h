/*
 * Source lines and inlined calls for one binary's file offsets, from DWARF in the binary, its
 * debug file, dwz's shared file, or .dwo and .dwp files. Only the units that are asked about are
 * read. Ask in batches: a batch reads each unit once, and spreads the units over threads.
 *
 * One thread at a time may use a debug_info. Different ones are independent.
 */
#pragma once

#include "common/binary/dwarf/entries.h"
#include "common/binary/dwarf/source_chain.h"
#include "common/binary/elf/locator.h"

struct debug_info;

/* Borrows the binary and the locator. If there is no DWARF, the error says what to install. */
MUST_CHECK struct error *debug_info_open(const struct binary *binary, const struct locator *locator,
					 struct debug_info **ret);
/* The same, but with the locations of variables, and without Go's tables as a stand-in. */
MUST_CHECK struct error *debug_info_open_variables(const struct binary *binary,
						   const struct locator *locator,
						   struct debug_info **ret);
void debug_info_destroy(struct debug_info *info);
DEFINE_AUTO_DESTROY(debug_info)

/*
 * Fills in ret[i] for each of `count` offsets, in any order, using up to `workers` threads. For a
 * return address, ask about the byte before it. The results last as long as `info`.
 */
MUST_CHECK struct error *debug_info_resolve(struct debug_info *info, const uint64_t *file_offsets,
					    size_t count, enum source_detail detail,
					    unsigned int workers, struct source_chain *ret);

/*
 * Calls `visitor` for each unit that has any of the offsets, on several threads at once. A unit
 * that fails does not stop the others, and its error is returned in the end.
 */
MUST_CHECK struct error *debug_info_visit_units(struct debug_info *info,
						const u64_vector *file_offsets,
						unit_visitor *visitor, void *context);

/* Why some answers so far are incomplete, such as a missing .dwo file, or NULL. */
const char *debug_info_warning(const struct debug_info *info);
