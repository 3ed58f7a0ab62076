/*
 * The binaries and other memory that are mapped. A file's module is shared by every process that
 * maps it, and is kept for a while after the last one, so that a storm of short processes reads
 * each library once.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "common/base/intern.h"
#include "common/binary/elf/symtab.h"
#include "common/binary/unwind/cfi.h"
#include "common/runtimes/python_binary.h"
#include "format/ingest/input.h"
#include "format/ingest/options.h"

/* A place in a module that was hit, and may need a symbol. */
struct module_hit {
	uint32_t slot;
	uint64_t offset;
};

struct module {
	struct trace_module row;
	struct arena strings;
	size_t references;
	/* When the last reference went, on the table's own count. */
	uint64_t idle_since;
	/* The next module in the table whose path has the same hash. */
	struct module *next_alike;
	/* As the first mapping gave them. */
	uint64_t inode;
	uint64_t device;
	/* What its mappings' offsets exceed its own by, if it is a member of an archive. */
	uint64_t archive_offset;
	/* It has been passed to ingest_options.on_sampled. */
	bool announced;

	/*
	 * Until this is set, `binary` and `cfi` are NULL; they may stay so. Workers use these three
	 * and what never changes, and nothing else.
	 */
	atomic_bool opened;
	struct binary *_Atomic binary;
	struct cfi *_Atomic cfi;
	struct symtab *symtab;
	bool symtab_tried;
	/* Read only if the options have an observer for it. */
	struct python_binary python;
	/* For the module that holds a process's JIT code. */
	struct jit *jit;

	/* Its id and flags as written in this epoch; the id is 0 if it was not. */
	uint32_t id;
	uint32_t written_flags;
	VECTOR(struct module_hit) hits;
	/* The symbols written in this epoch. */
	struct map embedded;
};

/* What an imported file says about a path, apart from its mappings. */
struct module_advice {
	struct identity identity;
	struct symtab *symbols;
};

struct module_table {
	const struct ingest_options *options;
	VECTOR(struct module *) all;
	/* The first file module for each hash of a path. */
	struct map by_path;
	struct intern_table advised_paths;
	VECTOR(struct module_advice) advice;
	uint64_t clock;
	/* Some module has been an interpreter. Until then, no stack needs looking at for that. */
	atomic_bool has_python;
	/* Guards late opening, which threads that unwind can ask for. */
	pthread_mutex_t opening;
	/*
	 * Why a file that may well exist was not read. A recording goes on without it, so as not to
	 * lose the rest, and ingest_check() fails with this.
	 */
	struct error *shortage;
};

void module_table_init(struct module_table *table, const struct ingest_options *options);
void module_table_deinit(struct module_table *table);

/* Each gives a module with a reference for the caller. This one is always new, and never opened. */
MUST_CHECK struct error *module_table_add(struct module_table *table, enum module_kind kind,
					  const char *path, const char *name, struct module **ret);
/* The module of a mapped file or the vdso, opened at once if live. NULL for other memory. */
MUST_CHECK struct error *module_table_get_file(struct module_table *table,
					       const struct task_change *change,
					       struct module **ret);

/* The advice for a path, or NULL. With `create`, NULL means that memory ran out. */
struct module_advice *module_table_advice(struct module_table *table, const char *path,
					  bool create);

static inline struct module *module_hold(struct module *module)
{
	module->references++;
	return module;
}

/* Accepts NULL. The module stays until module_table_trim(). */
void module_release(struct module_table *table, struct module *module);

/* Whether some unused modules should go. Their symbols must be embedded before the trim. */
bool module_table_needs_trim(const struct module_table *table);
/* Destroys those: all but the system's own binaries, and of these the ones unused the longest. */
void module_table_trim(struct module_table *table);

void module_open_now(struct module_table *table, struct module *module);

/* Looks for the module's file if nobody has yet. Threads may call it at once. */
static inline void module_open(struct module_table *table, struct module *module)
{
	if (!atomic_load(&module->opened))
		module_open_now(table, module);
}

/* The module's symbols, loaded on first use, or NULL. */
const struct symtab *module_symbols(struct module_table *table, struct module *module);
