/* How to make a trace of an earlier recording, be that a perf.data file or another trace. */
#pragma once

#include "common/base/base.h"

struct locator;

struct import_options {
	/* Finds the binaries that the recording names. */
	struct locator *locator;
	/* Stores stack snapshots too, so that they can be unwound again. */
	bool keep_stacks;
	/* The most threads that unwind; 0 for as many as the machine has use for. */
	uint64_t jobs;
};
