/*
 * Follows the files in which one process's JIT compiler names its code. They are the process's to
 * write, and their place is open to everyone, so each must prove to be a plain file of this very
 * process: not a link, not another user's, and not left by an earlier process of the same number.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/runtimes/jit_table.h"
#include "common/runtimes/jvm_request.h"
#include "format/ingest/input.h"

struct jit_file {
	int fd;
	uint64_t position;
	/* The last bytes read, to notice that the file has been written afresh. */
	uint8_t tail[64];
	struct buffer unparsed;
	bool abandoned;
};

struct jit_files {
	struct jit_table table;
	struct jit_file map, dump;
	/* The process's own /tmp, and its number as it sees it, which differ in a container. */
	int tmp_fd;
	uint32_t own_pid;
	uid_t owner;
	/* Since 1970, or 0 if unknown. */
	uint64_t start_ns;
	struct jvm_request jvm;
	/* When it last wrote its map on request, or 0; and when it is to be asked again. */
	uint64_t asked_ns, next_request_ns;
	uint64_t request_interval_ns;
	/* The map is there only because it was asked for, and so is deleted once it is read. */
	bool owns_map;
	/* Why a file was refused or given up. */
	struct error *problem;
	/* Why a file that may well exist was not read. */
	struct error *shortage;
};

/* `live` says that the process runs here, or did so a moment ago, at `time_ns`. */
void jit_files_init(struct jit_files *files, uint32_t pid, bool live, bool asks_jvm,
		    uint64_t time_ns);
void jit_files_deinit(struct jit_files *files);

/* A JIT announces its jitdump file by mapping it. */
bool jit_is_dump(const struct mapped_range *mapping);
void jit_files_add_dump(struct jit_files *files, const struct task_change *change, bool live);

/* Reads what is new. Code without a time of its own gets `time_ns`. With `last`, none follows. */
MUST_CHECK struct error *jit_files_read(struct jit_files *files, uint64_t time_ns, bool last);
