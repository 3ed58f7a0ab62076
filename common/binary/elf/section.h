/* The contents of a binary's sections, inflated if they are compressed with zlib or zstd. */
#pragma once

#include "common/base/buffer.h"
#include "common/binary/elf/binary.h"

bool section_is_compressed(const struct section *section);

/* The size of the contents. */
MUST_CHECK struct error *section_measure(const struct binary *binary, const struct section *section,
					 size_t *ret);
/* `ret` has room for the `size` that section_measure() gave. */
MUST_CHECK struct error *section_read(const struct binary *binary, const struct section *section,
				      size_t size, void *ret);

/* A copy in `storage`, with a NUL behind it. A NULL section is empty. */
MUST_CHECK struct error *section_load(const struct binary *binary, const struct section *section,
				      struct arena *storage, struct span *ret);

/* Fills an empty buffer with the small, xz-compressed symbol file that .gnu_debugdata holds. */
MUST_CHECK struct error *section_unpack_xz(const struct binary *binary,
					   const struct section *section, struct buffer *ret);

/* Whether the section holds the stubs through which other binaries are called. */
bool section_is_plt(const struct section *section);
