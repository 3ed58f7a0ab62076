/*
 * A small ELF file in memory, made of chosen sections, and the only kind that libdw is shown.
 * That way each section is inflated once however many threads read it, zstd works with every
 * version of libdw, libdw never opens a file by itself, and nothing changes underneath it.
 */
#pragma once

#include <libelf.h>

#include "common/binary/elf/binary.h"

#define IMAGE_MAX_PARTS 16
/* libdw reads a little past the end of a damaged section before it notices. */
#define IMAGE_PADDING 64

/* A section: a copy of one of the binary's, or else borrowed `bytes`. An empty one is left out. */
struct image_part {
	const char *name;
	const struct section *section;
	struct span bytes;
};

/* A zeroed image is empty. */
struct image {
	uint8_t *data;
	size_t size;
	/* Where each part's contents are now. */
	struct span contents[IMAGE_MAX_PARTS];
};

/* The image has the word size and machine of `binary`. Reads on up to `workers` threads. */
MUST_CHECK struct error *image_init(struct image *image, const struct binary *binary,
				    const struct image_part *parts, size_t count,
				    unsigned int workers);
void image_deinit(struct image *image);
#define AUTO_IMAGE AUTO(image_deinit)

/* A handle for one thread, or NULL. It must be ended before the image is. */
Elf *image_open(const struct image *image);

static inline void elf_end_at(Elf **elf)
{
	elf_end(*elf);
}
#define AUTO_ELF AUTO(elf_end_at)
