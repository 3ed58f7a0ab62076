/*
 * Finds the very file behind a mapping. A path alone proves nothing: the file may have been
 * deleted or rebuilt, or lie in a container. Each function gives NULL rather than another file.
 * If the machine runs short meanwhile, that is kept in `*shortage`.
 */
#pragma once

#include "common/binary/elf/binary.h"
#include "format/ingest/input.h"
#include "format/ingest/options.h"

#define VDSO_PATH "[vdso]"

/* For a mapping that a process here has just made. `path` is the change's, tidied. */
struct binary *mapped_file_open_live(const struct task_change *change, const char *path,
				     struct error **shortage);

/* Whether keeping the binary open could be all that keeps its file system from being unmounted. */
bool mapped_file_holds_mount(const struct binary *binary);

/*
 * Whether such a mapping, which has the path and inode number of an earlier one on `device`, is
 * yet not of that one's `binary`. In two containers, different files can have both in common.
 */
bool mapped_file_is_another(const struct task_change *change, const char *path,
			    const struct binary *binary, uint64_t device);

/* For a mapping from another time or machine. `inode` is 0 if unknown. */
struct binary *mapped_file_open_imported(const struct ingest_options *options,
					 const struct trace_module *module, uint64_t inode,
					 struct error **shortage);
