/*
 * The kernel's code: the kernel proper, its modules and BPF programs. An imported file maps them
 * with records. A live recording learns of them from kallsyms, and only once one is hit.
 */
#pragma once

#include "common/binary/elf/kallsyms.h"
#include "format/ingest/dictionary.h"

#define KERNEL_MODULE_NAME "[kernel.kallsyms]"

struct kernel_space {
	struct module_table *modules;
	struct dictionary *dictionary;
	struct address_space space;
	/* NULL if there is none, or it could not be read. */
	struct kallsyms *kallsyms;
	/* The running kernel, which lies under `space`. Its module is NULL until it is hit. */
	struct mapping live_kernel;
	/* The modules that only kallsyms told of, each with a reference. */
	VECTOR(struct module *) extensions;
	/* Where the running kernel's modules lie. They are for decoders, and name no address. */
	VECTOR(struct mapping) listed;
};

void kernel_space_deinit(struct kernel_space *kernel);

/* For CHANGE_KERNEL_MAPPING and CHANGE_KERNEL_CODE. */
MUST_CHECK struct error *kernel_space_apply(struct kernel_space *kernel,
					    const struct task_change *change);

/*
 * Defines the mappings of the running kernel and all its modules now. A hardware trace hits them
 * without any sample to say so, and its decoder needs them.
 */
MUST_CHECK struct error *kernel_space_map_running(struct kernel_space *kernel);

/* The module that holds an address, or NULL. */
MUST_CHECK struct error *kernel_space_find(struct kernel_space *kernel, uint64_t runtime_addr,
					   struct module **ret);
/* The symbol that kallsyms has for an address. Its name is NULL if there is none. */
MUST_CHECK struct error *kernel_space_symbol(struct kernel_space *kernel, uint64_t runtime_addr,
					     struct kallsyms_symbol *ret);

/* Defines the mappings again, for a new epoch. */
MUST_CHECK struct error *kernel_space_redefine(struct kernel_space *kernel);
