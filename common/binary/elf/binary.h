/*
 * An open ELF file, 32-bit or 64-bit: its identity, its layout and its bytes. open.h makes one.
 *
 * The file is never mapped, and every read checks that it is still the file that was opened. So
 * one that is truncated or rewritten in place gives errors, never SIGBUS or another build's bytes.
 *
 * A binary does not change after binary_set_root() and binary_detach(): threads may share it, and
 * read its members.
 */
#pragma once

#include <sys/stat.h>

#include "common/base/arch.h"
#include "common/base/arena.h"
#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/base/identity.h"
#include "common/base/vector.h"

/* No section is read or inflated beyond this size, and no larger file is hashed. */
#define BINARY_MAX_READ (UINT64_C(4) << 30)
/* Real files have fewer than ten, and each address is looked up in all of them. */
#define BINARY_MAX_SEGMENTS 256
#define BINARY_MAX_HEADERS (1U << 20)

struct segment {
	uint64_t file_offset;
	uint64_t file_size;
	uint64_t elf_vaddr;
	uint64_t memory_size;
	uint64_t alignment;
	bool executable;
};

struct section {
	const char *name;
	uint32_t type;
	uint32_t link;
	uint64_t flags;
	uint64_t elf_vaddr;
	uint64_t file_offset;
	uint64_t size;
	uint64_t entry_size;
};

struct binary {
	/* As given when it was opened. */
	char *path;
	struct identity identity;
	enum arch arch;
	uint16_t elf_type;
	uint16_t elf_machine;
	bool is_64_bit;
	/*
	 * A separate debug file, which has no code. Its segments' file offsets are those that a
	 * linker gives such segments, so it can stand in for a binary that is gone.
	 */
	bool debug_only;
	uint64_t entry_vaddr;
	/* The loadable segments. */
	VECTOR(struct segment) segments;
	/* By section index. Without section headers: those that the program headers lead to. */
	VECTOR(struct section) sections;

	/* The contents: a descriptor, or else -1 and a copy in memory. */
	int fd;
	uint8_t *memory;
	uint64_t size;
	struct timespec modified;
	/* For a member of an archive, where it begins there. */
	uint64_t archive_offset;
	/* The root folder that `path` is relative to, or -1 for this process's. */
	int root_fd;
	struct arena names;
};

void binary_destroy(struct binary *binary);
DEFINE_AUTO_DESTROY(binary)

/*
 * For a binary in a container: debug files are also looked for under `root`, such as
 * /proc/PID/root. The folder is held open, so the process may exit.
 */
MUST_CHECK struct error *binary_set_root(struct binary *binary, const char *root);

/*
 * Reads the whole file into memory, and closes it and its root. After a failure it is as it was. No
 * other thread may be using the binary.
 */
MUST_CHECK struct error *binary_detach(struct binary *binary);

/* False outside every segment. The last segment extends over its .bss, for data symbols. */
bool binary_offset_to_vaddr(const struct binary *binary, uint64_t file_offset, uint64_t *ret);
bool binary_vaddr_to_offset(const struct binary *binary, uint64_t elf_vaddr, uint64_t *ret);

/*
 * A file offset means nothing without the segments of the very file that ran, and a tool such as
 * patchelf moves those without changing the build-id or the debug file. So a trace keeps them:
 * four varints each, for the file offset, the address, the size, and 1 if it is executable.
 */
void binary_put_layout(const struct binary *binary, struct buffer *out);
/* Replaces the segments. If that moves its code, the binary is of use as a debug file only. */
MUST_CHECK struct error *binary_adopt_layout(struct binary *binary, struct span layout);

/* Whether the file has been written to since it was opened. */
bool binary_has_changed(const struct binary *binary);

/* Reads exactly `size` bytes. */
MUST_CHECK struct error *binary_read(const struct binary *binary, uint64_t file_offset, size_t size,
				     void *ret);

/* Passes the whole file to `consume`, a piece at a time. */
MUST_CHECK struct error *binary_scan(const struct binary *binary,
				     void (*consume)(void *context, struct span bytes),
				     void *context);

/* Whether a section has that name, and has its contents in this file. */
bool section_holds(const struct section *section, const char *name);
/* The first such section, or NULL. */
const struct section *binary_section(const struct binary *binary, const char *name);

enum debug_content {
	DEBUG_SYMBOLS, /* .symtab */
	DEBUG_DWARF,   /* .debug_info */
	DEBUG_FRAMES,  /* .debug_frame */
	DEBUG_CODE,    /* .text */
	DEBUG_ANYTHING,
};

bool binary_has_content(const struct binary *binary, enum debug_content content);
