/*
 * What Android's simpleperf adds to perf's format: a list of facts, and the symbols that were
 * hit, since a phone's binaries are rarely at hand.
 */
#pragma once

#include "common/base/intern.h"
#include "format/ingest/ingest.h"
#include "format/perfdata/file.h"

/* The value of a fact such as "simpleperf_version", or "". */
const char *simpleperf_meta(const struct perfdata_file *file, const char *key);
/* simpleperf's own name for the event of that index; empty if it gives none. */
struct span simpleperf_event_name(const struct perfdata_file *file, size_t index);

/* A zeroed set is empty. */
struct simpleperf_symbols {
	struct intern_table paths;
	/* By the id of the path. */
	VECTOR(struct simpleperf_binary) binaries;
};

void simpleperf_symbols_deinit(struct simpleperf_symbols *symbols);

/* Reads the features. Marks the file's as damaged if they are. */
MUST_CHECK struct error *simpleperf_symbols_load(struct simpleperf_symbols *symbols,
						 struct perfdata_file *file);

/*
 * Gives a mapping's symbols to the pipeline, unless that has been done. They are listed by ELF
 * address, and only the mapping tells how that becomes an offset. It may adjust the mapping.
 */
MUST_CHECK struct error *simpleperf_symbols_provide(struct simpleperf_symbols *symbols,
						    struct kernel_mmap *mapping,
						    struct ingest *ingest);
