/*
 * Names the frames in JIT code. A JIT reuses addresses, so a frame's slot says which piece of code
 * it was in. Some JITs announce their code late, even at exit: such frames wait, with the times
 * at which they were hit.
 */
#pragma once

#include "common/binary/unwind/machine.h"
#include "format/ingest/jit_files.h"
#include "format/ingest/options.h"
#include "format/trace/writer.h"

/* One process's JIT. It looks at no file before its first mapping or frame. */
struct jit;

MUST_CHECK struct error *jit_create(uint32_t pid, const struct ingest_options *options,
				    struct jit **ret);
void jit_destroy(struct jit *jit);

/* The shortage of the machine that has kept one of its files from being read, or NULL. */
MUST_CHECK struct error *jit_take_shortage(struct jit *jit);

/* Follows a mapping of code or of a jitdump file that the process has made. */
void jit_note_mapping(struct jit *jit, const struct task_change *change);

/*
 * Gives a frame in JIT code its slot. After a fork, the memory can still be that of `ancestor`,
 * which is otherwise `jit` itself. `*is_ancestors` then says whether the slot is one of its own.
 */
MUST_CHECK struct error *jit_place_frame(struct jit *jit, struct jit *ancestor, uint64_t time_ns,
					 struct trace_frame *frame, bool *is_ancestors);

/*
 * The rule for an address, if the JIT's jitdump file has given unwind tables by now. Any thread may
 * call this at any time; everything else here is for one thread.
 */
bool jit_find_rule(struct jit *jit, const struct machine *machine, uint64_t runtime_addr,
		   uint64_t time_ns, struct rule *ret);

/* Where the symbols of a JIT's module go. */
struct jit_output {
	struct trace_writer *writer;
	uint32_t module_id;
	/* The symbols written in this epoch. */
	struct map *embedded;
};

bool jit_has_waiting_frames(const struct jit *jit);
/* Reads the names that waiting frames may need. With `last`, the JIT will announce no more. */
MUST_CHECK struct error *jit_catch_up(struct jit *jit, bool last);
/* Whether it has names from a file that nothing ties to the recorded process. */
bool jit_is_unverified(struct jit *jit);

/* Writes the name of a slot that was hit, if it stands for known code. */
MUST_CHECK struct error *jit_embed_slot(struct jit *jit, const struct jit_output *output,
					uint32_t slot);
/* Writes the names that waiting frames have got, and a warning if names are in doubt. */
MUST_CHECK struct error *jit_embed_waiting(struct jit *jit, const struct jit_output *output);
