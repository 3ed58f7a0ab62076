/*
 * The code and symbols of a recorded kernel. The kernel rewrites itself as it boots, so the running
 * one is the best source, if it is still that boot; its vmlinux differs wherever it was patched.
 * One thread at a time may use this.
 */
#pragma once

#include "common/binary/elf/kallsyms.h"
#include "common/binary/elf/kcore.h"
#include "report/symbolize/vmlinux.h"

struct kernel_code {
	/* Each may be missing. */
	struct kallsyms *kallsyms;
	struct kcore *kcore;
	struct vmlinux vmlinux;
	struct symtab *symtab;
	bool has_read_vmlinux;
	/* Why there is no code, or NULL. */
	struct error *problem;
};

/* `module` is the kernel proper, and `vmlinux_path` may be NULL. Fails only for a shortage. */
MUST_CHECK struct error *kernel_code_create(const struct trace *trace,
					    const struct locator *locator, uint32_t module,
					    const char *vmlinux_path, struct kernel_code **ret);
void kernel_code_destroy(struct kernel_code *kernel);

/* Copies up to `*size` bytes, and sets `*size` to how many there were. */
MUST_CHECK struct error *kernel_code_read(struct kernel_code *kernel, uint64_t runtime_addr,
					  uint8_t *ret, size_t *size);
/* The size is 0 if no symbol holds the address. */
MUST_CHECK struct error *kernel_code_symbol(struct kernel_code *kernel, uint64_t runtime_addr,
					    struct symbol *ret);

/* The same as kernel_code_read(), for any binary. */
MUST_CHECK struct error *read_available(const struct binary *binary, uint64_t file_offset,
					uint8_t *ret, size_t *size);
