/* Embeds the symbols of the places that were hit, so that a trace needs no binary to be read. */
#pragma once

#include "format/ingest/kernel_space.h"

/* Writes what has been hit since the last call. With `last`, no JIT will announce any more. */
MUST_CHECK struct error *naming_embed(struct module_table *modules, struct kernel_space *kernel,
				      struct dictionary *dictionary, bool last);
