/*
 * Decides which modules of several epochs and recordings are one. A file is known by its path and
 * identity. The kernel and JIT code have runtime addresses instead, which hold for one boot or one
 * process, and a trace names neither. So two of them are joined only if their symbols prove that
 * the addresses mean the same: at least one is the same in both, and none contradicts another.
 */
#pragma once

#include "format/trace/trace.h"

/* Keys, and the module of each. */
struct module_set {
	struct intern_table keys;
	u32_vector modules;
};

/* A zeroed merger knows no modules. */
struct module_merger {
	/* Those that are the same in every recording, and those of the present one alone. */
	struct module_set shared;
	struct module_set own;
	/* The newest module with runtime addresses of each host and name. */
	struct module_set newest;
	/* By module, the one before it of the same host and name. */
	struct map older;
	/*
	 * For the present recording: its first module, and the new id of each one that has moved.
	 */
	uint32_t first_module;
	struct map moved;
};

void module_merger_deinit(struct module_merger *merger);

void module_merger_begin_recording(struct module_merger *merger, const struct trace *trace);

/* Finds the module in the trace, or appends it. */
MUST_CHECK struct error *module_merger_add(struct module_merger *merger, struct trace *trace,
					   const struct trace_module *module, uint32_t *ret);

/*
 * Removes those modules of the present recording that an earlier one has, and fills `moved`, by
 * which the caller then replaces the ids. The symbols from `first_symbol` on are that recording's,
 * and those before are sorted.
 */
MUST_CHECK struct error *module_merger_join(struct module_merger *merger, struct trace *trace,
					    size_t first_symbol);
