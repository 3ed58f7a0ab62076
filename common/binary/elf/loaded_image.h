/*
 * Puts a 64-bit library together again from a process that has it loaded. That is all that an
 * ordinary user can get of one that was deleted after loading, as Java and PyInstaller do with what
 * they unpack. Only what the loader maps is there: code, unwind tables and the exported names.
 */
#pragma once

#include "common/binary/elf/binary.h"

/* One executable mapping of the library. */
struct loaded_code {
	uint64_t runtime_addr;
	uint64_t file_offset;
};

/* `memory_fd` is the process's /proc/PID/mem. */
MUST_CHECK struct error *binary_open_loaded(int memory_fd, struct loaded_code code,
					    const char *path, struct binary **ret);
