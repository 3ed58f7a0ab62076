/*
 * Finds the symbols of the kernel that a perf.data file was recorded on. perf's file has none,
 * and this machine's list would give wrong names for any other kernel, so each source is checked.
 */
#pragma once

#include "common/binary/elf/kallsyms.h"

struct recorded_kernel {
	struct identity build_id;
	/* "" if the file does not say. */
	const char *host;
	const char *release;
	/* A symbol, such as _text, and its address at the time; 0 if that was hidden. */
	const char *reference;
	uint64_t reference_addr;
};

/*
 * Takes `given`, a path or NULL, which is an error if it does not fit; else the copy in perf's
 * build-id cache; else the running kernel's list, if it is the same. Gives NULL if there is none.
 */
MUST_CHECK struct error *kernel_names_find(const struct recorded_kernel *kernel, const char *given,
					   struct kallsyms **ret);

/* The identity of its vdso, which is known only if it is the build that is running here. */
MUST_CHECK struct error *recorded_kernel_vdso(const struct recorded_kernel *kernel,
					      struct identity *ret);
