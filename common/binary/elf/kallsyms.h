/*
 * The kernel's symbols, by runtime address. The kernel takes about a tenth of a second to print
 * them all, so the list is read only as far as the addresses asked for need.
 * One thread at a time may use it.
 */
#pragma once

#include "common/binary/elf/kernel_identity.h"
#include "common/binary/elf/symtab.h"

#define KALLSYMS_PATH "/proc/kallsyms"

struct kallsyms_symbol {
	/* The name is NULL if no symbol holds the address. */
	struct symbol symbol;
	/* Such as "ext4" or "bpf", and empty for the kernel proper. */
	const char *module;
};

struct kallsyms;

/* Reads nothing yet. `path` is KALLSYMS_PATH or a copy of it. */
MUST_CHECK struct error *kallsyms_open(const char *path, struct kallsyms **ret);
/* From the text of such a file. */
MUST_CHECK struct error *kallsyms_parse(struct span text, struct kallsyms **ret);
void kallsyms_destroy(struct kallsyms *kallsyms);
DEFINE_AUTO_DESTROY(kallsyms)

/*
 * The strings last as long as `kallsyms`. If the kernel hides its addresses from this user, the
 * error has the code EPERM and says how to see them.
 */
MUST_CHECK struct error *kallsyms_find(struct kallsyms *kallsyms, uint64_t runtime_addr,
				       struct kallsyms_symbol *ret);

/* Where each function begins, but for those that the kernel has freed since it booted. */
MUST_CHECK struct error *kallsyms_list_functions(struct kallsyms *kallsyms, u64_vector *ret);

/* The address of `_text`, by which the kernel was moved at boot, or 0. Fails as above. */
MUST_CHECK struct error *kallsyms_text_start(struct kallsyms *kallsyms, uint64_t *ret);

/* For the running kernel's list: answers from kallsyms_cache.h, which it fills if need be. */
MUST_CHECK struct error *kallsyms_use_cache(struct kallsyms *kallsyms, uint64_t text_addr);
