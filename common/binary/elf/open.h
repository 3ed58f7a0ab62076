/*
 * Opens a binary. That reads only its headers, and the whole file once if it has no build-id to
 * identify it.
 */
#pragma once

#include "common/binary/elf/binary.h"

MUST_CHECK struct error *binary_open(const char *path, struct binary **ret);
/* Takes `fd` over, even if it fails. Debug files are looked for beside `path`. */
MUST_CHECK struct error *binary_open_fd(int fd, const char *path, struct binary **ret);
/* Copies the bytes. */
MUST_CHECK struct error *binary_open_memory(struct span bytes, const char *name,
					    struct binary **ret);
/* The vdso of this process, and so of every process with the same word size on this kernel. */
MUST_CHECK struct error *binary_open_own_vdso(struct binary **ret);
