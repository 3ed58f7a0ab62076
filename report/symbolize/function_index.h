/* Decides which symbols are one function, and gives each function a name that no other has. */
#pragma once

#include "common/binary/elf/symtab.h"
#include "report/symbolize/file_labels.h"
#include "report/symbolize/function.h"

struct function_index {
	/* Set these first. New functions are appended to `functions`. */
	const struct trace *trace;
	function_vector *functions;
	bool keeps_mangled;

	/* Sightings of a symbol, and by their id the function: spares hashing long names. */
	struct intern_table sightings;
	u32_vector sighted_functions;
	/* Module names, mangled and demangled names, and source paths. */
	struct intern_table texts;
	struct map files_by_address;
	struct file_labels file_labels;
	/* The places where one module has one mangled name, their ranks, and their count. */
	struct intern_table places;
	u32_vector place_ranks;
	struct map place_counts;
	/* By function id. */
	struct intern_table identities;
	/* The first function that wanted a name in a binary. */
	struct map name_owners;
	struct arena storage;
	/* How many symbols the trace had at the last batch. */
	size_t embedded_symbols;
};

void function_index_deinit(struct function_index *index);

/*
 * Finds or adds a function. The symbol's name is empty if there is none, and its size is 0 for an
 * inlined call. `flags` is FUNCTION_GUESSED or 0.
 */
MUST_CHECK struct error *function_index_add(struct function_index *index, uint32_t module,
					    const struct symbol *symbol, uint32_t flags,
					    uint32_t *ret);

/* The same for the function of a managed frame. */
MUST_CHECK struct error *function_index_add_managed(struct function_index *index,
						    const struct trace_frame *frame, uint32_t *ret);

/* The one copy of a path. NULL and empty text give NULL. */
MUST_CHECK struct error *function_index_file(struct function_index *index, const char *path,
					     const char **ret);
