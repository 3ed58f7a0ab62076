/*
 * A hardware trace says only which way each branch went, so decoding takes the machine code.
 * Whoever starts the decoding knows where binaries are found, and supplies them through this.
 */
#pragma once

#include "common/base/error.h"

struct code_function {
	/* In the module. The size is 0 if no function is known there. */
	uint64_t offset;
	uint64_t size;
	/* Mangled, and possibly empty. It lasts as long as the source. */
	const char *name;
};

/* Both may be called by several threads at once, and fail only for a shortage. */
struct code_source {
	/* Copies up to `*size` bytes, and sets `*size` to how many there were, which may be 0. */
	struct error *(*read)(void *context, uint32_t module, uint64_t offset, uint8_t *ret,
			      size_t *size);
	struct error *(*find_function)(void *context, uint32_t module, uint64_t offset,
				       struct code_function *ret);
	void *context;
};
