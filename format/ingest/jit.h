/*
 * Names the frames in JIT code. A JIT reuses addresses, so a frame's slot says which piece of code
 * it was in. Some JITs announce their code late, even at exit: such frames wait, with the times
 * at which they were hit.
 */
#pragma once

#include "format/ingest/processes.h"

void jit_destroy(struct jit *jit);

/* Whether a module holds code that some process's JIT may name. */
bool module_is_jit(const struct module *module);

/* Follows a mapping that a process has made, which may announce a jitdump file. */
MUST_CHECK struct error *jit_note_mapping(struct task_table *tasks,
					  const struct kernel_record *record);

/* Gives a frame in JIT code its slot. After a fork, `*module` can change to the child's own. */
MUST_CHECK struct error *jit_place_frame(struct task_table *tasks, struct process *process,
					 uint64_t time_ns, struct module **module,
					 struct trace_frame *frame);

/* Writes the names that have become known. With `last`, the JIT will announce no more. */
MUST_CHECK struct error *jit_embed(struct dictionary *dictionary, struct module *module, bool last);
