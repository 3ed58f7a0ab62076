/* What a pipeline is told when it is created. Every stage may read it. */
#pragma once

#include "common/base/arch.h"

struct locator;

struct ingest_options {
	enum arch arch;
	/* The processes are running here and now, so /proc, the vdso and kallsyms are theirs. */
	bool live;
	/* Stores registers and stack snapshots too. */
	bool keep_stacks;
	/* Stores user registers even where they served for unwinding. */
	bool keep_registers;
	/* Finds binaries and debug files. It must outlive the pipeline. */
	struct locator *locator;
	/* How many definitions start a new epoch; 0 for the default. */
	size_t epoch_limit;
};
