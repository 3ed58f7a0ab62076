/*
 * A copy of the running kernel's own symbols, in $XDG_CACHE_HOME/pmrec or ~/.cache/pmrec. The
 * kernel takes longer to print them than a short recording takes in all. The copy serves only
 * the user who made it, and only a kernel of the same build at the same address; modules come
 * and go, and so are left out. Any failure just means that there is no copy.
 */
#pragma once

#include "common/base/file.h"

struct kallsyms_entry {
	uint64_t runtime_addr;
	const char *name;
	/* Empty for the kernel proper. */
	const char *module;
	char type;
};

typedef VECTOR(struct kallsyms_entry) kallsyms_entry_vector;

/* Replaces the entries, if there is a copy. Their names point into `view`. */
bool kallsyms_cache_load(uint64_t text_addr, struct file_view *view, kallsyms_entry_vector *ret);

/* Whether a copy could be saved, which makes it worth reading all the symbols. */
bool kallsyms_cache_is_writable(void);
/* `entries` are all that the kernel lists, sorted. */
void kallsyms_cache_save(uint64_t text_addr, const kallsyms_entry_vector *entries);
