/*
 * Gives modules, frames, stacks and regions their ids in the present epoch, and writes each to
 * the trace the first time that it is asked for.
 */
#pragma once

#include "format/ingest/fingerprint.h"
#include "format/ingest/managed_functions.h"
#include "format/ingest/space.h"
#include "format/trace/writer.h"

struct dictionary {
	struct trace_writer *writer;
	/* Ids by fingerprint. */
	struct map frames;
	struct map stacks;
	/* A key's id plus 1 is the row's. */
	struct intern_table regions;
	struct managed_functions managed;
	/* Maps a managed function's number and a line to the frame's id. */
	struct map managed_frames;
	/* Roughly, the memory that this epoch's definitions cost, in units of one stack. */
	size_t weight;
	struct buffer key;
};

/* Forgets every id, and keeps the writer. */
void dictionary_reset(struct dictionary *dictionary);
void dictionary_deinit(struct dictionary *dictionary);

/* Adds a row that needs no lookup, such as a process or a thread. */
MUST_CHECK struct error *dictionary_add(struct dictionary *dictionary, enum trace_table table,
					const void *row, uint32_t *ret);
/* Makes sure that the module has an id, and that the trace knows its present flags. */
MUST_CHECK struct error *dictionary_module(struct dictionary *dictionary, struct module *module);
MUST_CHECK struct error *dictionary_mapping(struct dictionary *dictionary, uint32_t process,
					    const struct mapping *mapping);

/* `module` may be NULL, and replaces the frame's own. A new frame is a hit in the module. */
MUST_CHECK struct error *dictionary_frame(struct dictionary *dictionary, struct module *module,
					  struct trace_frame frame, uint32_t *ret);
MUST_CHECK struct error *dictionary_managed_frame(struct dictionary *dictionary, uint32_t function,
						  uint32_t line, uint32_t *ret);
/* For a stack that is not among `stacks` yet. */
MUST_CHECK struct error *dictionary_add_stack(struct dictionary *dictionary, struct fingerprint key,
					      struct trace_stack stack, uint32_t *ret);
MUST_CHECK struct error *dictionary_region(struct dictionary *dictionary, uint32_t parent,
					   const char *name, uint32_t *ret);
