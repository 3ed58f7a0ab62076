/*
 * Supplies a decoder with code and functions: from the trace if it is packed, and otherwise from
 * the local file of the same identity, or the kernel.
 */
#pragma once

#include "common/binary/elf/locator.h"
#include "format/aux/sampler.h"

struct code_finder;

/* Borrows its arguments. `vmlinux_path` may be NULL. */
MUST_CHECK struct error *code_finder_create(struct trace *trace, const struct locator *locator,
					    const char *vmlinux_path, struct code_finder **ret);
void code_finder_destroy(struct code_finder *finder);
DEFINE_AUTO_DESTROY(code_finder)

struct code_source code_finder_source(struct code_finder *finder);

/* Why a module's code could not be had, or NULL. */
const char *code_finder_problem(const struct code_finder *finder, uint32_t module);
/* Whether code was taken from a file that could not be checked against the recording. */
bool code_finder_has_guessed(const struct code_finder *finder, uint32_t module);
/* Whether a kernel's code was taken from its vmlinux. */
bool code_finder_has_unpatched_kernel(const struct code_finder *finder);

/*
 * After decoding, puts into the loaded trace the kernel's symbols that were used, which nothing
 * else could find; and as rows of code, the functions that the covered ranges lie in.
 */
MUST_CHECK struct error *code_finder_embed(struct code_finder *finder,
					   struct decoding_totals *totals);
