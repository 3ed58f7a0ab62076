/* Embeds the symbols of the places that were hit, so that a trace needs no binary to be read. */
#pragma once

#include "format/ingest/kernel_space.h"

/* Writes what has been hit since the last call. With `last`, no JIT will announce any more. */
MUST_CHECK struct error *naming_embed(struct module_table *modules, struct kernel_space *kernel,
				      struct dictionary *dictionary, bool last);

/* Writes every function of the running kernel and its modules, with its code as it is now. */
MUST_CHECK struct error *naming_embed_kernel(struct kernel_space *kernel);

/* For a hardware trace, which can have touched any binary: see ingest_options.on_sampled. */
void naming_announce_all(struct module_table *modules);

/* The symbol at an offset of a module that is not a JIT's. Its name is NULL if there is none. */
MUST_CHECK struct error *naming_find_symbol(struct module_table *modules,
					    struct kernel_space *kernel, struct module *module,
					    uint64_t offset, struct symbol *ret);
