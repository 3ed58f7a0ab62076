/*
 * The folder in which an agent records, and in which its finished traces wait for the store. The
 * folder itself is the queue, so nothing is lost with the process. One agent uses it at a time.
 * A zeroed spool may be passed to spool_deinit().
 */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"
#include "common/base/vector.h"

struct waiting_trace {
	/* To free. */
	char *path;
	uint64_t size;
	uint64_t finished_ns;
};

struct spool {
	char *folder;
	/* Where the recorder is to write. */
	char *live_path;
	/* The folder, locked. */
	int fd;
	/* Oldest first. */
	VECTOR(struct waiting_trace) traces;
	uint64_t size;
	uint64_t last_stamp;
};

/* Makes the folder if need be, and queues what an earlier agent has left in it. */
MUST_CHECK struct error *spool_init(struct spool *spool, const char *folder);
void spool_deinit(struct spool *spool);

/* Queues a finished trace in the folder. One at `live_path` gets a name of its own first. */
MUST_CHECK struct error *spool_add(struct spool *spool, const char *path);

/* Takes a trace off the queue even if its file cannot be deleted. */
MUST_CHECK struct error *spool_remove(struct spool *spool, size_t index);
