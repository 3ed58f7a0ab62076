/*
 * What this machine has for one module of a trace: its binary, symbols and debug information,
 * each loaded on first use. A failure is remembered, and is not tried again.
 * Different modules may be used by different threads. A zeroed one has loaded nothing.
 */
#pragma once

#include "common/base/intern.h"
#include "common/binary/dwarf/debug_info.h"
#include "common/binary/elf/symtab.h"
#include "format/trace/rows.h"

struct local_module {
	/* Once a thing has been tried, either it or its error is set. */
	struct binary *binary;
	struct error *binary_error;
	struct symtab *symtab;
	struct error *symtab_error;
	/* Why no full symbol table could be had, even if `symtab` has the exported names. */
	struct error *stripped_error;
	struct debug_info *debug_info;
	struct error *debug_info_error;
	/* Why the types that its code accesses are unknown, in whole or in part. */
	struct error *types_error;
	struct intern_table access_names;
};

void local_module_deinit(struct local_module *local);

/* Fails if a thing could not be had for a shortage of the machine, and so may well exist. */
MUST_CHECK struct error *local_module_check(const struct local_module *local);

/* Each gives NULL if the thing cannot be had. */
const struct binary *local_module_binary(struct local_module *local,
					 const struct trace_module *module,
					 const struct locator *locator);
/* With `only_full`, a stripped binary's table is not loaded: the caller has what it holds. */
const struct symtab *local_module_symtab(struct local_module *local,
					 const struct trace_module *module,
					 const struct locator *locator, bool only_full);
struct debug_info *local_module_debug_info(struct local_module *local,
					   const struct trace_module *module,
					   const struct locator *locator);
